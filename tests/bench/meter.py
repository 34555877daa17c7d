"""What a command costs: wall time, and the CPU and peak memory of it and of all that it starts."""

import json
import subprocess
import sys
from types import SimpleNamespace

# A process inherits its parent's peak memory, so a small interpreter starts the command.
# It adopts daemons (PR_SET_CHILD_SUBREAPER is 36), so that they count too.
SPAWN = """
import contextlib, ctypes, json, os, resource, sys, time
ctypes.CDLL(None).prctl(36, 1)
start, quiet = time.monotonic(), [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
_, status = os.waitpid(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
seconds = time.monotonic() - start
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([status, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


def measure(project, *command):
    spawning = [sys.executable, "-ISc", SPAWN, *map(str, command)]
    printed = subprocess.check_output(spawning, cwd=project.root, env=project.env, timeout=3600)
    status, seconds, cpu, mib = json.loads(printed)
    assert status == 0, f"{command[0]} ended with status {status}"
    return SimpleNamespace(seconds=seconds, cpu=cpu, mib=mib)
