"""Many tasks, workers, servers and files: `python3 -m bench.scale TASKS FILES [WORKERS]`."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from support.project import Project
from support.scripted import FINISH, Server


def script(request):
    """The tasks are a hundred chains, each rewriting one file, so that the repository keeps its size."""
    arguments = {"path": f"out/{int(request.task[1:]) % 100}", "content": request.task}
    return FINISH if request.turn else ("write_file", arguments)


def main(count, files, workers=64):
    tasks = [
        {"id": f"t{n}", "title": f"Write {n}", "verify": "test -d out", "files": [f"out/{n % 100}"]}
        | {"needs": [f"t{n - 100}"] if n >= 100 else []}
        for n in range(count)
    ]
    sources = {f"src/{n % 250}/m{n}.py": f"def function_{n}():\n    return {n}\n" for n in range(files)}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, tasks, sources)
        flags = [Server(script).flag for _ in range(16)]
        started, descriptors, peak = time.monotonic(), 0, 0
        run = project.start("up", f"--workers={workers}", *flags, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
            with suppress(OSError, TypeError):
                descriptors = max(descriptors, len(os.listdir(f"/proc/{run.pid}/fd")))
                peak = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1])
            time.sleep(0.2)
        seconds, cpu = time.monotonic() - started, ended[2].ru_utime + ended[2].ru_stime
        assert ended[1] == 0 and sorted(project.landed()) == sorted(task["id"] for task in tasks)
        print(f"{count} tasks, {files} files, {workers} workers, 16 servers: {seconds:.0f} s")
        print(f"{cpu / count * 1000:.0f} ms of CPU a task, {peak / 1024:.0f} MiB, {descriptors} descriptors")
        subprocess.run(["du", "-sh", "home", "repo/.git", "repo/.small", "repo/.small-cache"], cwd=folder, check=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
