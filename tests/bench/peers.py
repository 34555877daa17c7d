"""One scripted fix, by this tool and by the peers that are on the PATH: `python3 -m bench.peers [NAME...]`.

The peers run in a network namespace that has only loopback, since aider and opencode call home by default.
"""

import json
import os
import re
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


def serve_opencode(project, last_command):
    """`last_command` makes the command of the third turn from the request."""

    def script(request):
        if not request.body.get("tools"):
            server.sizes.remove(request.size)
            return "A title"
        steps = [
            ("read", {"filePath": "calc.sh"}),
            ("edit", {"filePath": "calc.sh", "oldString": "-", "newString": "+"}),
            ("bash", {"command": last_command(request), "description": "Run it"}),
            "Done.",
        ]
        return steps[request.turn]

    server = Server(script)
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": server.url}, "models": {"coder": {}}}
    settings = project.home / ".config/opencode/opencode.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"provider": {"local": provider}, "autoupdate": False}))
    project.env.update(OPENCODE_DISABLE_MODELS_FETCH="1", OPENCODE_DISABLE_DEFAULT_PLUGINS="1", PWD=str(project.root))
    return server


def opencode(project):
    server = serve_opencode(project, lambda _: "sh calc.sh")
    return server, ["opencode", "run", "--model=local/coder", "--title=fix", GOAL]


def bernstein(project):
    """It drives opencode, whose last command commits and reports the task as its prompt asks."""

    def report(request):
        asked = re.findall(r"bernstein task complete [0-9a-f]+", json.dumps(request.body))
        return f"sh calc.sh && git commit -qm Fix calc.sh && {''.join(asked[:1])} --summary Done"

    step = {"title": GOAL, "role": "backend", "completion_signals": [{"type": "test_passes", "command": CHECK}]}
    project.write({"plan.yaml": json.dumps({"name": "fix", "stages": [{"name": "fix", "steps": [step]}]})})
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    project.git("checkout", "-qb", "work")
    project.git("add", ".")
    project.git("commit", "-qm", "Plan")
    project.write({".sdd/runtime/run_config.json": json.dumps({"merge_strategy": "direct"})})
    run = "bernstein run plan.yaml --cli=opencode --model=local/coder --auto-approve"
    # It detaches. With `--wait` it stops its task server as soon as the task is reported, before the merge.
    merged = f"for _ in $(seq 150); do {CHECK} && break; sleep 1; done"
    return serve_opencode(project, report), ["sh", "-c", f"{run}; {merged}; bernstein stop --force"]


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
    names = sys.argv[1:] or ["ours", *filter(shutil.which, ["aider", "opencode", "bernstein"])]
    if "PEERS_INSIDE" not in os.environ:
        inside = f'ip link set lo up && PEERS_INSIDE=1 {sys.executable} -m bench.peers "$@"'
        namespaces = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc", "--map-root-user"]
        os.execvp("unshare", ["unshare", *namespaces, "sh", "-c", inside, "sh", *names])
    for name in names:
        tool = {"ours": ours, "aider": aider, "opencode": opencode, "bernstein": bernstein}[name]
        runs = [fix(tool) for _ in range(21 if tool is ours else 3)]
        cpu, mib, size = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: {cpu:.3f} s of CPU, {mib:.1f} MiB, a first request of {size} bytes", flush=True)
