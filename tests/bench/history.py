"""Replays a repository's own history: `python3 -m bench.history REPOSITORY --verify COMMAND [--model NAME@URL]`.

It takes recent commits that changed both source and tests, undoes the source, and gives the commit's subject as the
task. A commit counts if COMMAND passes with its source and fails without. In COMMAND, {tests} stands for the commit's
test files, {folders} for their folders, and {names} for their names without an extension.

Without --model, it reports whether a conversation begins with the code that the commit changed. With one, it reports
whether the model's work lands. With --doubts, a script makes the whole commit again, tests too, as if a model had
written it under `expect: [edited_tests]`, and each doubt about that is counted.
"""

import argparse
import base64
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from support.project import BINARY, wait_until
from support.scripted import FINISH, Server

SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|java|c|cc|cpp|h|hpp)$")
TEST = re.compile(r"(^|[/_.-])(tests?|specs?)([/_.-])|Tests?\.java$")
NOT_CODE = ("#", "//", "/*", "*", "import ", "from ", "use ")
IDENTITY = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]
CHECK_SECONDS = 300


@dataclass
class Commit:
    id: str
    subject: str
    sources: list[str]
    tests: list[str]


def git(folder, *arguments):
    return subprocess.check_output(["git", *IDENTITY, "-C", folder, *arguments], text=True, errors="replace")


def commits(repository, start, max_lines):
    """Newest first: those that change tests, and up to `max_lines` lines of source files that exist already."""
    for line in git(repository, "log", "--no-merges", "--min-parents=1", "--format=%h %s", start).splitlines():
        name, _, subject = line.partition(" ")
        changes = [
            row.split("\t") for row in git(repository, "diff", "--numstat", "--no-renames", f"{name}^!").splitlines()
        ]
        code = [
            (path, int(added) + int(removed))
            for added, removed, path in changes
            if SOURCE.search(path) and added != "-"
        ]
        tests = [path for path, _ in code if TEST.search(path)]
        sources = {path: size for path, size in code if path not in tests}
        if tests and 0 < sum(sources.values()) <= max_lines:
            if not git(
                repository, "diff", "--name-only", "--no-renames", "--diff-filter=AD", f"{name}^!", "--", *sources
            ):
                yield Commit(name, subject, list(sources), tests)


def changed_places(repository, commit):
    """For each change to code inside a definition, the lines there before it, with one more on each side."""
    places = []
    for path in commit.sources:
        diff = git(repository, "diff", "-U1", f"{commit.id}^!", "--", path)
        for hunk in re.split(r"^@@.*\n", diff, flags=re.MULTILINE)[1:]:
            lines = hunk.splitlines()
            changed = [line[1:] for line in lines if line[:1] in "+-" and line[1:].strip()]
            before = [line[1:] for line in lines if line[:1] in " -" and line[1:].strip()]
            is_code = any(not line.strip().startswith(NOT_CODE) for line in changed)
            is_new_definition = not any(line.startswith("-") for line in lines) and not all(map(is_indented, changed))
            if is_code and not is_new_definition and any(map(is_indented, before)):
                places.append(squeezed("\n".join(before)))
    return places


def is_indented(line):
    return line[0] in " \t"


def squeezed(text):
    return "\n".join(line.strip() for line in text.splitlines() if line.strip())


def filled(command, commit):
    paths = [PurePosixPath(path) for path in commit.tests]
    lists = {"tests": paths, "folders": {f"./{path.parent}" for path in paths}, "names": {path.stem for path in paths}}
    for name, values in lists.items():
        command = command.replace(f"{{{name}}}", shlex.join(sorted(map(str, values))))
    return command


def passes(root, command):
    limited = ["timeout", str(CHECK_SECONDS), "bash", "-ec", command]
    return subprocess.run(limited, cwd=root, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def prepare(options, commit, root):
    """A repository without history, so that the answer is nowhere in it. False if the commit does not count."""
    root.mkdir()
    archive = subprocess.check_output(["git", "-C", options.repository, "archive", commit.id])
    subprocess.run(["tar", "-xm"], cwd=root, input=archive, check=True)
    files = [str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()]
    verify = filled(options.verify, commit)
    if not passes(root, f"{options.setup or ':'}\n{verify}"):
        return False
    for path in commit.sources:
        (root / path).write_bytes(
            subprocess.check_output(["git", "-C", options.repository, "show", f"{commit.id}^:{path}"])
        )
    git(root, "init", "-qb", "main")
    git(root, "add", "-f", "--", *files)
    git(root, "commit", "-qm", "Start")
    return not passes(root, verify)


def start(options, commit, root, tasks, *flags):
    shared = {"title": commit.subject, "verify": filled(options.verify, commit), "protect": commit.tests}
    graph = {"setup": options.setup, "tasks": [{**shared, **task} for task in tasks]}
    (root.parent / "tasks.yml").write_text(json.dumps(graph))
    env = {**os.environ, "XDG_CACHE_HOME": str(root.parent / "cache")}
    command = [BINARY, "up", root.parent / "tasks.yml", "--json", *flags]
    return subprocess.Popen(
        command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def look(options, commit, root):
    """Counts what a conversation's first request shows, with and without `files` in the task."""
    requests, done = {}, threading.Event()

    def listen(request):
        # A short question that gets no code leads to the conversation.
        if request.prompt == "agent":
            requests.setdefault(request.task, request.body["messages"][-1]["content"])
            done.wait(2 * CHECK_SECONDS)
        return "Nothing."

    server = Server(listen)
    (root / "smallcode.marrow").write_text(
        f'model Listener {{ endpoint: "{server.url}", context_window: {options.window} }}'
    )
    up = start(options, commit, root, [{"id": "open"}, {"id": "declared", "files": commit.sources}])
    try:
        wait_until(lambda: len(requests) == 2 or up.poll() is not None, 2 * CHECK_SECONDS)
    finally:
        up.send_signal(signal.SIGINT)
        up.communicate()
        done.set()
        server.shutdown()
    counts = Counter()
    for task, text in requests.items():
        shown = [place in squeezed(text) for place in changed_places(options.repository, commit)]
        counts.update({f"{task}: one": int(any(shown)), f"{task}: all": int(all(shown))})
        if options.keep:
            (options.keep / f"{commit.id}-{task}.txt").write_text(text)
    return counts


def replay(options, commit, root):
    """Counts the doubts about the commit's own change, and the runs of its check."""
    paths = [*commit.sources, *commit.tests]
    patch = root.parent / "change.patch"
    patch.write_bytes(
        subprocess.check_output(["git", "-C", options.repository, "diff", f"{commit.id}^!", "--", *paths])
    )
    git(root, "apply", "-R", *(f"--exclude={path}" for path in commit.sources), patch)
    git(root, "commit", "-qam", "Undo the tests")
    # The sandbox cannot read the patch's file.
    command = f"echo {base64.b64encode(patch.read_bytes()).decode()} | base64 -d | git apply"
    server = Server(lambda request: FINISH if request.turn else ("bash", {"command": command}))
    task = {"id": "task", "attempts": 1, "protect": [], "expect": ["edited_tests"]}
    up = start(options, commit, root, [task], server.flag)
    events = [json.loads(line) for line in up.communicate()[0].splitlines()]
    server.shutdown()
    passed = [event for event in events if event["event"] in ("landed", "held")]
    findings = [finding for event in passed for finding in event.get("findings", [])]
    for finding in findings:
        print(f"  {finding['name']}: {finding['evidence']}")
    runs = sum(event["event"] == "checked" for event in events)
    return Counter([event["event"] for event in passed] + [finding["name"] for finding in findings] + ["checks"] * runs)


def work(options, commit, root):
    """Runs the model until its work lands, or it has written `--tokens`."""
    up = start(
        options, commit, root, [{"id": "task", "files": commit.sources, "attempts": 50}], "--model", options.model
    )
    counts = Counter(landed=0)
    for event in map(json.loads, up.stdout):
        has_failed = event["event"] == "checked" and event["phase"] == "attempt" and event["exit_code"] != 0
        if (has_failed or event["event"] == "model_call") and counts["tokens"] >= options.tokens:
            up.send_signal(signal.SIGINT)
            break
        counts["tokens"] += event["usage"]["output"] if event["event"] == "model_call" else 0
        counts["landed"] += event["event"] == "landed"
    up.communicate()
    if options.keep:
        log = subprocess.run([BINARY, "log", "task"], cwd=root, capture_output=True, text=True).stdout
        (options.keep / f"{commit.id}.txt").write_text(log + git(root, "diff", "main", "smallcode/work"))
    if counts["landed"] and options.suite:
        git(root, "checkout", "-q", "smallcode/work", "--", *commit.sources)
        counts["passes the suite"] = int(passes(root, options.suite))
    return counts


def parse():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("--verify", required=True, metavar="COMMAND")
    parser.add_argument("--setup", metavar="COMMAND")
    parser.add_argument("--suite", metavar="COMMAND", help="judges landed work, and is never shown to the model")
    parser.add_argument("--model", metavar="NAME@URL")
    parser.add_argument("--doubts", action="store_true")
    parser.add_argument("--tokens", type=int, default=800, help="output tokens for each commit (default: 800)")
    parser.add_argument("--window", type=int, default=8192, help="the window without a model (default: 8192)")
    parser.add_argument("--commits", type=int, default=15, help="how many to replay (default: 15)")
    parser.add_argument("--start", default="HEAD", metavar="COMMIT", help="the newest to consider")
    parser.add_argument("--max-lines", type=int, default=40, help="changed lines of source (default: 40)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to write the prompts and the diffs")
    return parser.parse_args()


def main():
    options, totals, count = parse(), Counter(), 0
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    for commit in commits(options.repository, options.start, options.max_lines):
        if count == options.commits:
            break
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder) / "repo"
            if not changed_places(options.repository, commit) or not prepare(options, commit, root):
                continue
            counts = (work if options.model else replay if options.doubts else look)(options, commit, root)
        count += 1
        totals.update(counts)
        print(
            commit.id,
            f"{commit.subject[:60]:60}",
            *(f"{name} {value};" for name, value in sorted(counts.items())),
            flush=True,
        )
    if not count:
        raise SystemExit("no commit passes --verify with its source and fails without; try the command in a checkout")
    print(f"Of {count} commits:", *(f"{name} {value};" for name, value in sorted(totals.items())))


if __name__ == "__main__":
    main()
