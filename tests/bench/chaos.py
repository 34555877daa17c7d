"""Things die at random, and every task must still end exactly once.

python3 -m bench.chaos kills 500     SIGKILL the whole process that often
python3 -m bench.chaos soak 900      for that many seconds; actors only die in a debug build, which ORCH may name
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

from support.project import Project, file_task, wait_until
from support.scripted import FINISH, Server

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
FAULTS = "ledger:%997,pool:%1777,retriever:%311,integrator:%907,scheduler:%601,worker:%53,editor:%97,shell:%89"
chance = random.Random(1)


def chains(count):
    return [file_task(f"t{n}", needs=[f"t{n - 12}"] if n >= 12 else []) for n in range(count)]


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process.name] if os.readlink(process / "cwd").startswith(folder) else []
    return found


def assert_exactly_once(project, tasks, folder):
    ids = sorted(task["id"] for task in tasks)
    assert sorted(project.landed()) == ids
    assert sorted(event["task"] for event in project.events("landed") + project.events("adopted")) == ids
    project.assert_valid()
    wait_until(lambda: not processes_in(folder), 10)


def kills(wanted):
    killed = recovered = 0
    server = Server(seconds=0.02)
    while killed < wanted:
        with tempfile.TemporaryDirectory() as folder:
            tasks = chains(40)
            project, recorded, code = Project(folder, tasks), b"", None
            progress = project.root / ".small/progress.small.yml"
            while code != 0:
                run = project.start("up", server.flag, **QUIET)
                # Waiting for bytes of progress spreads the kills over the whole run, however fast the machine is.
                size = len(recorded) + chance.choice([0, 500, 5000, 15000, 30000])
                while run.poll() is None and (progress.stat().st_size if progress.exists() else 0) < size:
                    time.sleep(0.002)
                time.sleep(chance.uniform(0, 0.03))
                run.kill()
                code = run.wait()
                assert code in (0, -9), project.run("up", server.flag).stderr
                killed += code != 0
                now = progress.read_bytes() if progress.exists() else b""
                assert now.startswith(recorded)
                recorded = now[: now.rfind(b"}\n") + 1]
            assert_exactly_once(project, tasks, folder)
            recovered += len(project.events("adopted"))
    print(f"{killed} kills, nothing lost or landed twice; {recovered} landings were recovered from their trailers")


def soak(seconds):
    def script(request):
        command = "sleep 600 & kill -9 $$" if chance.random() < 0.1 else "sleep 600 &"
        path = f"out/{int(request.task[1:]) % 12}"
        steps = [("bash", {"command": command}), ("write_file", {"path": path, "content": request.task})]
        return steps[request.turn] if request.turn < len(steps) else FINISH

    servers = [Server(script, slots=2, seconds=1) for _ in range(3)]
    with tempfile.TemporaryDirectory() as folder:
        # Each chain rewrites one file, so that memory which grows is not the repository's.
        tasks = [
            task | {"files": [f"out/{n % 12}"], "verify": f"test -s out/{n % 12} # {n}"}
            for n, task in enumerate(chains(int(seconds * 1.5)))
        ]
        project, samples, outages = Project(folder, tasks), [], 0
        project.env["SMALLCODE_FAULT"] = FAULTS
        started, run = time.monotonic(), project.start("up", *(server.flag for server in servers), **QUIET)
        while run.poll() is None:
            with suppress(OSError):
                # Without the pages of the binary itself, which is large in a debug build.
                _, pages, mapped, *_ = map(int, Path(f"/proc/{run.pid}/statm").read_text().split())
                resident = (pages - mapped) // 256
                samples.append((resident, len(os.listdir(f"/proc/{run.pid}/fd"))))
            victim = chance.choice(servers)
            victim.is_down, outages = True, outages + 1
            time.sleep(chance.uniform(0.2, 2))
            victim.is_down = False
            time.sleep(chance.uniform(2, 6))
        assert run.returncode == 0, project.events("run_finished")
        assert_exactly_once(project, tasks, folder)
        restarts = dict(Counter(event["actor"] for event in project.events("restarted")))
        print(f"{len(tasks)} tasks in {time.monotonic() - started:.0f} s, {outages} outages, restarts: {restarts}")
        third = len(samples) // 3
        for name, part in ("first", samples[:third]), ("second", samples[third:-third]), ("last", samples[-third:]):
            memory, descriptors = zip(*part, strict=True)
            print(f"{name} third: {median(memory):.0f} MiB, at most {max(memory)}, and {max(descriptors)} descriptors")


if __name__ == "__main__":
    {"kills": kills, "soak": soak}[sys.argv[1]](int(sys.argv[2]))
