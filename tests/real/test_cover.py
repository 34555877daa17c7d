"""`cover` with each test runner. The model's calls are scripted, and its expected values are wrong."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.programs import CACHE
from support.project import Project
from support.scripted import Server

PYTHON = """import time


def clamp(number, most):
    if most < 0:
        raise ValueError("negative")
    return most if number > most else number


def stamp():
    return time.strftime("%d")


def half(number):
    '''
    >>> half(4)
    2
    '''
    return number * 2


def steps(number):
    count = 0
    while count < number:
        count += 1
    return iter([count])
"""
SCRIPT = "function clamp(number, most) {\n  return number > most ? [most] : [number];\n}\n"
TYPED = SCRIPT.replace("(number, most)", "(number: number, most: number)")
GO = """package shop

import "errors"

func Clamp(number, most int) ([]int, error) {
	if most < 0 {
		return nil, errors.New("negative")
	}
	if number > most {
		return []int{most}, nil
	}
	return []int{number}, nil
}
"""
RUST = "pub fn clamp(number: i32, most: i32) -> i32 {\n    if number > most { most } else { number }\n}\n"
CASES = {
    "pytest": ("shop.py", PYTHON, "python3 -m pytest -q", "tests/test_shop.py", "assert clamp(9, 5) == 5"),
    "unittest": ("shop.py", PYTHON, "python3 -m unittest", "tests/test_shop.py", "self.assertEqual(clamp(9, 5), 5)"),
    "node": ("shop.mjs", f"export {SCRIPT}", "node --test", "shop.test.mjs", "deepStrictEqual(clamp(9, 5), [5])"),
    "commonjs": ("shop.js", f"{SCRIPT}module.exports = {{ clamp }};\n", "node --test", "shop.test.js", "require("),
    "vitest": ("shop.ts", f"export {TYPED}", "npx vitest run", "shop.test.ts", "toStrictEqual([5])"),
    "jest": ("shop.js", f"{SCRIPT}module.exports = {{ clamp }};\n", "npx jest", "shop.test.js", "toStrictEqual([5])"),
    "go": ("shop.go", GO, "go test ./...", "shop_test.go", "want := []int{5}"),
    "rust": ("src/lib.rs", RUST, "cargo test --offline", "tests/lib.rs", "assert_eq!(clamp(9, 5), 5);"),
}
AROUND = {
    "tests/__init__.py": "",
    "tests/test_old.py": "import unittest\nclass Old(unittest.TestCase):  # pytest too\n    def test(self): pass\n",
    "go.mod": "module shop\n\ngo 1.19\n",
    "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n',
    ".gitignore": "target\nCargo.lock\nnode_modules\n",
    "package.json": "{}",
}


def calls(request):
    asked = request.body["messages"][-2]["content"]
    if "def stamp" in asked:
        return " today\nstamp()"
    if "def steps" in asked:
        return " three\nsteps(3)"
    mark, name = "#" if "```python" in asked else "//", "Clamp" if "```go" in asked else "clamp"
    tried = {"too large": "9, 5", "the same again": "8, 5", "small": "1, 5", "negative": "1, -1", "wrong": "'a'"}
    return "\n".join(f"{mark} {about}\n{name}({values})  {mark} 42" for about, values in tried.items())[len(mark) :]


@pytest.mark.parametrize("runner", CASES)
def test_calls_become_tests_that_each_catch_a_fault(tmp_path, runner):
    path, code, check, tests, expected = CASES[runner]
    files = {**AROUND, path: code}
    if runner in ("vitest", "jest"):
        start = 'import { test } from "vitest";\n' if runner == "vitest" else ""
        files[f"old.test{Path(path).suffix}"] = start + 'test("old", () => {});\n'
    project = Project(tmp_path, [{"id": "tests", "cover": path}], files, check=check)
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    if not shutil.which(check.split()[0]):
        pytest.skip(f"{check} is not installed")
    if runner in ("vitest", "jest"):
        shutil.copytree(CACHE / "node/node_modules", project.root / "node_modules", symlinks=True)
    ran = project.run("up", Server(calls).flag)
    assert ran.returncode == 0, ran.stderr
    assert project.git("diff", "--name-only", "main", "smallcode/work").split() == [tests]
    written = project.git("show", f"smallcode/work:{tests}")
    print(written)
    assert expected in written and "42" not in written and "(8, 5)" not in written
    faults = json.loads(project.run("status", "--json").stdout)["tasks"][0]["faults"]
    assert faults["caught_before"] == 0 < faults["caught"] <= faults["tried"]
    if path == "shop.py":
        assert "ValueError" in written and "list(steps(3))" in written
        assert "stamp" not in written and "half" not in written
        assert faults["suspected_bugs"] == ["`half(4)` gives 8, and its docstring says 2"]
    project.assert_valid()


def test_how_a_returned_function_prints_is_never_asserted(tmp_path):
    code = "import operator\n\n\ndef pick(at):\n    return operator.itemgetter(at + 1) if at else 0\n"
    files = {**AROUND, "shop.py": code}
    project = Project(tmp_path, [{"id": "tests", "cover": "shop.py"}], files, check="python3 -m pytest -q")
    ran = project.run("up", Server(lambda _: " second\npick(1)\n# none\npick(0)").flag)
    assert ran.returncode == 0, ran.stderr
    written = project.git("show", "smallcode/work:tests/test_shop.py")
    assert "pick(0) == 0" in written and "repr" not in written
