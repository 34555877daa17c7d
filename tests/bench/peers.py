"""One scripted fix, by this tool and by aider and opencode if they are on the PATH: `python3 -m bench.peers`.

The peers run in a network namespace that has only loopback, since both call home by default.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile

from support.project import BINARY, Project
from support.scripted import FINISH, Server

from bench.meter import measure

GOAL = "Make calc.sh add"
CHECK = '[ "$(sh calc.sh)" = 4 ]'


def ours(_):
    steps = [
        ("read_file", {"path": "calc.sh"}),
        ("patch", {"path": "calc.sh", "old_str": "-", "new_str": "+"}),
        ("bash", {"command": "sh calc.sh"}),
        FINISH,
    ]
    server = Server(lambda request: steps[request.turn])
    return server, [BINARY, "up", server.flag]


def aider(project):
    """It has no tools, so its fix is one turn."""
    server = Server(lambda _: "calc.sh\n```\necho $((2 + 2))\n```\n")
    project.env.update(OPENAI_API_BASE=server.url, OPENAI_API_KEY="none", LITELLM_LOCAL_MODEL_COST_MAP="True")
    flags = "--yes-always --no-check-update --no-analytics --no-show-model-warnings --no-auto-commits --map-tokens=0"
    return server, ["aider", "--model=openai/coder", *flags.split(), f"--message={GOAL}", "calc.sh"]


def opencode(project):
    path = str(project.root / "calc.sh")
    steps = [
        ("read", {"filePath": path}),
        ("edit", {"filePath": path, "oldString": "-", "newString": "+"}),
        ("bash", {"command": "sh calc.sh", "description": "Run it"}),
        "Done.",
    ]
    server = Server(lambda request: steps[request.turn] if request.body.get("tools") else "A title")
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": server.url}, "models": {"coder": {}}}
    project.write({"opencode.json": json.dumps({"provider": {"local": provider}, "autoupdate": False})})
    project.env.update(OPENCODE_DISABLE_MODELS_FETCH="1", OPENCODE_DISABLE_DEFAULT_PLUGINS="1", PWD=str(project.root))
    return server, ["opencode", "run", "--model=local/coder", "--title=fix", GOAL]


def fix(tool):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, [{"id": "fix", "title": GOAL, "verify": CHECK}], {"calc.sh": "echo $((2 - 2))\n"})
        server, command = tool(project)
        cost = measure(project, *command)
        if tool is ours:
            project.git("checkout", "-q", "smallcode/work")
        subprocess.run(CHECK, shell=True, cwd=project.root, check=True)
        return cost.cpu, cost.mib, server.sizes[0]


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        inside = f"ip link set lo up && exec {sys.executable} -m bench.peers --inside"
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", "sh", "-c", inside])
    for tool in [ours, *(peer for peer in (aider, opencode) if shutil.which(peer.__name__))]:
        cpu, mib, size = map(statistics.median, zip(*(fix(tool) for _ in range(3)), strict=True))
        print(f"{tool.__name__}: {cpu:.3f} s of CPU, {mib:.0f} MiB, a first request of {size} bytes")
