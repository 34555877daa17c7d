"""The README's first command, on the embedded model."""

import os
import subprocess

from support.project import BINARY


def test_the_demo_lands_checked_work(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SMALLCODE_", "OTEL_"))}
    env.update(TMPDIR=str(tmp_path), SMALLCODE_LOCAL_PORTS="none", XDG_CONFIG_HOME=str(tmp_path))
    demo = subprocess.run([BINARY, "demo"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=1500)
    print(demo.stderr, demo.stdout)
    assert demo.returncode == 0 and "embedded, 1 slot" in demo.stderr and "7 of 7 tasks completed" in demo.stdout
    story = ["exited with 1 before the change", "sampling square at measures.py", "passed on the merged result"]
    told = [line for line in demo.stderr.splitlines() if " mend " in line]
    assert all(any(words in line for line in told) for words in story)
    (folder,) = tmp_path.glob("smallcode-demo-*")
    subprocess.run([BINARY, "verify", "--strict", "--history"], cwd=folder, check=True)
    subprocess.run([BINARY, "clean"], cwd=folder, env=env, check=True)
    tests = "git checkout -q smallcode/textkit && python3 -B -m unittest tests/*.py"
    subprocess.run(tests, shell=True, cwd=folder, check=True)
