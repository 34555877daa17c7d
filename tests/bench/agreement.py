"""Mutates a valid workspace, and compares our verdicts with those of SMALL_CLI: `python3 -m bench.agreement COUNT`."""

import copy
import os
import random
import subprocess
import sys
import tempfile

import yaml
from support.project import BINARY, Project, file_task
from support.scripted import Server

KEYS = "id title status task_id timestamp evidence notes command commit link replayId token api_key kind extra".split()
VALUES = [
    *(None, True, 0, 1.5, "", " ", [], {}, ["x"], {"key": "x"}, "x", "a", "meta/x", "completed", "blocked", "done"),
    *("human", "agent", "1.0", "error", "repo-root", "examples", "abc1234", "f" * 40, "f" * 64, "ghp_" + "a" * 36),
    *("http://example.com", "https://example.com", "http://localhost:1", "see http://127.0.0.1/x", "password=hunter2"),
    *("2031-01-01T00:00:00Z", "2031-01-01T00:00:00.5Z", "2001-01-01T00:00:00.5+02:00", "2031-01-01", "Bearer abc"),
]
SCRAPS = ["\n", "\t", ": ", "- ", "#", '"', "'", "{", "]", "&a ", "*a", "---\n", "\r", "!!str ", "  ", "~", "|"]


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers(child)


def mutated(text, chance):
    if chance.random() < 0.25:
        at = chance.randrange(len(text))
        return text[:at] + chance.choice(SCRAPS) + text[at + chance.choice([0, 0, 1, 9]) :]
    document = yaml.load(text, yaml.CBaseLoader)
    shallow = [document, *document.get("entries", [])]
    target = chance.choice(chance.choice([shallow, list(containers(document))]))
    value, action = copy.deepcopy(chance.choice(VALUES)), chance.random()
    place = chance.choice(list(target) if isinstance(target, dict) else range(len(target))) if target else None
    if place is not None and action < 0.25:
        del target[place]
    elif place is not None and action < 0.7:
        target[place] = value
    elif isinstance(target, dict):
        target[chance.choice(KEYS)] = value
    else:
        target.append(copy.deepcopy(target[place]) if target else value)
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)


def main(count):
    disagreements = valid = 0
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, [file_task("a"), file_task("b", run="false", attempts=1)])
        project.run("up", Server().flag)
        options = {"cwd": project.root, "env": {**project.env, "SMALL_NO_UPDATE_CHECK": "1"}, "capture_output": True}
        files = {path: path.read_text() for path in sorted((project.root / ".small").iterdir())}
        for seed in range(count):
            chance = random.Random(seed)
            path = chance.choice(list(files))
            path.write_text(mutated(files[path], chance))
            for flags in [], ["--strict"]:
                ours, theirs = (
                    subprocess.run([one, "verify", *flags], **options) for one in (BINARY, os.environ["SMALL_CLI"])
                )
                if ours.returncode != theirs.returncode:
                    disagreements += 1
                    print(
                        seed,
                        path.name,
                        flags,
                        ours.returncode,
                        theirs.returncode,
                        ours.stderr[:200],
                        theirs.stdout[:300],
                    )
            valid += theirs.returncode == 0
            path.write_text(files[path])
    print(f"{count} workspaces, {valid} of them strictly valid: {disagreements} verdicts differ")
    return disagreements > 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
