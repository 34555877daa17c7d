"""The README's first command, on the embedded model."""

import os
import subprocess

from support.project import BINARY

IDENTITY = {f"GIT_{role}_{part}": "test" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


def test_the_demo_shows_each_source_of_fixes_a_wrong_fix_and_a_held_one(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SMALLCODE_", "OTEL_"))}
    env.update(TMPDIR=str(tmp_path), SMALLCODE_LOCAL_PORTS="none", XDG_CONFIG_HOME=str(tmp_path))
    demo = subprocess.run([BINARY, "demo"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=1500)
    print(demo.stderr, demo.stdout)
    assert demo.returncode == 0 and "embedded, 1 slot" in demo.stderr
    assert "a fix of compare-true at shop/cart.py:6 was refused" in demo.stderr
    for words in ("10 → 1 diagnostics", "by the tool's suggestions", "by learnt patterns", "by a model", "1 held"):
        assert words in demo.stdout
    (folder,) = tmp_path.glob("smallcode-demo-*")
    for command in (["verify", "--strict", "--history"], ["keep", "--doubt", "untested"], ["accept"], ["clean"]):
        subprocess.run([BINARY, *command], cwd=folder, env=env | IDENTITY, check=True)
    subprocess.run("python3 -B -m unittest && python3 -B lint.py shop", shell=True, cwd=folder, check=True)
