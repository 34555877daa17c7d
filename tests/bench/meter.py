"""What a command costs: wall time, and the CPU and peak memory of it and of all that it waits for."""

import json
import subprocess
import sys
from types import SimpleNamespace

# A process inherits its parent's peak memory, so a small interpreter starts the command.
SPAWN = """
import json, os, sys, time
start, quiet = time.monotonic(), [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(json.dumps([status, time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


def measure(project, *command):
    spawning = [sys.executable, "-ISc", SPAWN, *map(str, command)]
    status, seconds, cpu, mib = json.loads(subprocess.check_output(spawning, cwd=project.root, env=project.env))
    assert status == 0, f"{command[0]} ended with status {status}"
    return SimpleNamespace(seconds=seconds, cpu=cpu, mib=mib)
