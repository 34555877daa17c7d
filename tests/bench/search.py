"""How well `search` finds what a commit changed: `python3 -m bench.search REPOSITORY...`.

A query is the subject of a recent commit that changed one or two source files, and those files are the right answers.
Each query runs on the source files of the commit's parent, tests included. The score is file-level NDCG@10.
"""

import itertools
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from support.project import BINARY

from bench.history import SOURCE, TEST, git

QUERIES = 40
LEAST_WORDS = 4


def queries(repository: str) -> Iterator[tuple[str, str, set[str]]]:
    for line in git(repository, "log", "--no-merges", "--min-parents=1", "--format=%h %s").splitlines():
        commit, _, subject = line.partition(" ")
        changed = git(repository, "diff", "--name-only", "--no-renames", "--diff-filter=M", f"{commit}^!").splitlines()
        answers = {path for path in changed if SOURCE.search(path) and not TEST.search(path)}
        if 1 <= len(answers) <= 2 and len(subject.split()) >= LEAST_WORDS:
            yield commit, subject, answers


def score(repository: str, commit: str, query: str, answers: set[str]) -> float:
    paths = git(repository, "ls-tree", "-r", "--name-only", f"{commit}^").splitlines()
    archive = subprocess.check_output(["git", "-C", repository, "archive", f"{commit}^", *filter(SOURCE.search, paths)])
    with tempfile.TemporaryDirectory() as root:
        subprocess.run(["tar", "-x"], cwd=root, input=archive, check=True)
        git(root, "init", "-q")
        hits = subprocess.check_output([BINARY, "search", "--json", "--limit=50", "--", query], cwd=root, text=True)
    ranked = dict.fromkeys(json.loads(hit)["path"] for hit in hits.splitlines())
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    found = sum(gain for gain, path in zip(gains, ranked, strict=False) if path in answers)
    return found / sum(gains[: len(answers)])


if __name__ == "__main__":
    everything: list[float] = []
    for name in sys.argv[1:]:
        scores = [score(name, *query) for query in itertools.islice(queries(name), QUERIES)]
        print(f"{name}: {statistics.mean(scores):.3f} on {len(scores)} queries", flush=True)
        everything += scores
    print(f"In all: {statistics.mean(everything):.3f} on {len(everything)} queries")
