"""The README's first command, on the embedded model."""

import os
import subprocess

from support.project import BINARY


def test_the_demo_lands_checked_work(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SMALLCODE_", "OTEL_"))}
    env.update(TMPDIR=str(tmp_path), SMALLCODE_LOCAL_PORTS="none", XDG_CONFIG_HOME=str(tmp_path))
    demo = subprocess.run([BINARY, "demo"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=1500)
    print(demo.stderr, demo.stdout)
    assert demo.returncode in (0, 1) and "embedded, 1 slot" in demo.stderr and "landed as" in demo.stderr
    (folder,) = tmp_path.glob("smallcode-demo-*")
    subprocess.run([BINARY, "verify", "--strict", "--history"], cwd=folder, check=True)
    subprocess.run([BINARY, "clean"], cwd=folder, env=env, check=True)
    if demo.returncode == 0:
        subprocess.run(
            "git checkout -q smallcode/textkit && python3 -B -m unittest tests/*.py", shell=True, cwd=folder, check=True
        )
