"""A linter with three rules, which prints SARIF: `python3 lint.py FOLDER`."""

from __future__ import annotations

import ast
import json
import sys
from pathlib import Path

EMPTY = {"dict()": "{}", "list()": "[]"}


def complaint(node: ast.AST) -> tuple[str, str, list[str]] | None:
    """The rule, the message, and what could stand in the node's place."""
    if not isinstance(node, (ast.Call, ast.Compare)):
        return None
    code = ast.unparse(node)
    if code in EMPTY:
        return "empty-call", f"Write `{EMPTY[code]}`", [EMPTY[code]]
    value, _, constant = code.partition(" == ")
    if constant == "True":
        return "compare-true", "Do not compare with `== True`", [value, f"{value} is True"]
    if constant == "None":
        return "compare-none", f"Replace `{code}` with `{value} is None`", []
    return None


def result(path: Path, node: ast.expr, rule: str, message: str, fixes: list[str]) -> dict[str, object]:
    file = {"uri": path.as_posix()}
    region = {
        "startLine": node.lineno,
        "startColumn": node.col_offset + 1,
        "endLine": node.end_lineno,
        "endColumn": (node.end_col_offset or 0) + 1,
    }
    edits = [{"deletedRegion": region, "insertedContent": {"text": text}} for text in fixes]
    return {
        "ruleId": rule,
        "level": "error",
        "message": {"text": message},
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        "fixes": [{"artifactChanges": [{"artifactLocation": file, "replacements": [edit]}]} for edit in edits],
    }


def main(folder: str) -> int:
    results = []
    for path in sorted(Path(folder).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.expr) and (found := complaint(node)):
                results.append(result(path, node, *found))
    print(json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}))
    return 1 if results else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
