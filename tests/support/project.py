"""A throwaway repository with a home folder of its own, and the binary run in it."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
TARGET = REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = os.environ.get("ORCH", str(TARGET / "release/smallcode-orch"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it did not happen in {seconds} s"
        time.sleep(0.02)
    return result


def file_task(name, **fields):
    return {"id": name, "title": f"Write {name}", "verify": f"test -f out/{name}", **fields}


class Project:
    def __init__(self, folder, tasks=None, files=None, **graph):
        """Without `tasks`, it is the example project."""
        self.root, self.home = Path(folder) / "repo", Path(folder) / "home"
        self.home.mkdir(parents=True)
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "SMALLCODE_LOCAL_PORTS": "none"}
        # The browsers' plugins would triple the time of each check.
        self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        if tasks is None:
            shutil.copytree(REPOSITORY / "examples/textkit", self.root)
        else:
            self.write({"tasks.yml": json.dumps({**graph, "tasks": tasks}, indent=1)})
        self.write(files or {})
        self.git("init", "-qb", "main")
        self.git("add", ".")
        self.git("commit", "-qm", "Start")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def git(self, *arguments):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=self.root, env=self.env, text=True)

    def start(self, *arguments, **options):
        return subprocess.Popen([BINARY, *arguments], cwd=self.root, env=self.env, text=True, **options)

    def run(self, *arguments, timeout=3600):
        command = [BINARY, *arguments]
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=timeout)

    def landed(self, branch="smallcode/work"):
        return self.git("log", "--format=%(trailers:key=Smallcode-Task,valueonly)", branch).split()

    def events(self, kind):
        """The ledger's evidence of one kind. Each entry is one line of JSON."""
        path = self.root / ".small/progress.small.yml"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        wanted = (line for line in lines if f'"event":"{kind}"' in line)
        return [json.loads(line.lstrip(" -"))["evidence"] for line in wanted]

    def assert_valid(self):
        assert self.run("verify", "--strict", "--history").returncode == 0
        if reference := os.environ.get("SMALL_CLI"):
            env = {**self.env, "SMALL_NO_UPDATE_CHECK": "1"}
            subprocess.run([reference, "verify", "--strict"], cwd=self.root, env=env, check=True, capture_output=True)
