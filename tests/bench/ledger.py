"""The ledger beside the reference CLI, which SMALL_CLI names: `python3 -m bench.ledger`."""

import json
import os
import statistics
import tempfile

from support.project import BINARY, Project

from bench.meter import measure

REFERENCE = os.environ["SMALL_CLI"]


def with_entries(folder, count):
    """One real entry is repeated, at earlier times, in front of a run's own."""
    tasks = [{"id": f"t{n}", "title": "T", "run": "true", "needs": [f"t{n - 1}"] if n else []} for n in range(200)]
    project = Project(folder, tasks)
    project.env["SMALL_NO_UPDATE_CHECK"] = "1"
    project.run("up", "--only=t0")
    progress = project.root / ".small/progress.small.yml"
    lines = progress.read_text().splitlines(keepends=True)
    first = next(at for at, line in enumerate(lines) if '{"timestamp"' in line)
    sample = next(line for line in lines if '"checked"' in line)
    stamp = json.loads(sample.lstrip(" -"))["timestamp"]
    lines[first:first] = [sample.replace(stamp, f"2020-01-01T00:00:00.{n + 1:09}Z") for n in range(count)]
    progress.write_text("".join(lines))
    return project


def append_seconds(project):
    events = map(json.loads, project.run("up", "--json").stdout.splitlines())
    return statistics.median(event["seconds"] for event in events if event["event"] == "synced")


if __name__ == "__main__":
    for count in 100, 10_000, 100_000:
        with tempfile.TemporaryDirectory() as folder:
            project = with_entries(folder, count)
            print(f"{count} entries: an append takes {append_seconds(project) * 1000:.3f} ms")
            if count == 10_000:
                theirs = measure(
                    project, REFERENCE, "progress", "add", "--task=t0", "--status=completed", "--evidence=x"
                )
                print(f"  the reference's takes {theirs.seconds * 1000:.0f} ms")
            if count == 100_000:
                for name, program in ("ours", BINARY), ("the reference", REFERENCE):
                    cost = measure(project, program, "verify", "--strict")
                    print(f"  verify --strict, {name}: {cost.cpu:.2f} s of CPU, {cost.mib:.0f} MiB")
