"""What the sandbox adds to one command: `python3 -m bench.sandbox`.

A `run` task has 300 commands that do nothing. The project has Python and Rust files, so four caches get a layer.
"""

import tempfile
from pathlib import Path

from support.project import BINARY, Project

from bench.meter import measure

COMMANDS = 300
CACHES = [".cache/pip", ".cache/uv", ".cargo/registry", ".cargo/git"]


def milliseconds(setting: str) -> tuple[float, float]:
    """The wait and the CPU for each command."""
    with tempfile.TemporaryDirectory() as folder:
        task = {"id": "idle", "title": "Idle", "run": ["true"] * COMMANDS}
        project = Project(Path(folder), [task], {"a.py": "", "a.rs": ""})
        for cache in CACHES:
            (Path(project.env["HOME"]) / cache).mkdir(parents=True)
        project.env["SMALLCODE_SANDBOX"] = setting
        cost = measure(project, BINARY, "up")
    return 1000 * cost.seconds / COMMANDS, 1000 * cost.cpu / COMMANDS


def main() -> None:
    bare_wait, bare_cpu = milliseconds("false")
    print(f"no sandbox: {bare_wait:.1f} ms, {bare_cpu:.1f} ms of CPU")
    for name, setting in [("namespaces", "true"), ("Landlock", "landlock")]:
        wait, cpu = milliseconds(setting)
        print(f"{name}: {wait - bare_wait:+.1f} ms, {cpu - bare_cpu:+.1f} ms of CPU")


if __name__ == "__main__":
    main()
