"""`mend` with ruff: the tool's fixes, a model's, and calls that settle held ones."""

import json
import select
import socket

import pytest
from support.project import Project
from support.scripted import FINISH, Server

TEST = {"test_it.py": "import shop\n\n\ndef test_it():\n    assert shop\n"}


def chore(tmp_path, rules, code, **files):
    task = {"id": "lint", "mend": f"ruff check --isolated --no-cache --select {rules} ."}
    return Project(tmp_path, [task], {**TEST, "shop.py": code, **files}, check="python3 -m pytest -q")


def tally(project):
    found = json.loads(project.run("status", "--json").stdout)["tasks"][0]["diagnostics"]
    return found["found"], found["held"], found["left"]


def test_safe_fixes_land_and_an_untested_one_is_held_without_any_model(tmp_path):
    code = "import os\n\n\ndef sign(n):\n    if n < 0:\n        s = -1\n    else:\n        s = 1\n    return s\n"
    project = chore(tmp_path, "F401,SIM108", code)
    ran = project.run("up")
    assert ran.returncode == 3 and "1 of 2 diagnostics mended" in ran.stdout
    assert project.git("show", "smallcode/work:shop.py") == code.replace("import os\n", "")
    assert project.git("log", "-1", "--format=%s", "smallcode/work").strip().endswith("(F401)")
    report = project.run("report", "--markdown").stdout
    assert report.startswith("1 of 2 diagnostics mended") and "(`shop.py`)" in report
    assert tally(project) == (2, 1, 0)
    assert project.run("keep", "--doubt", "untested").returncode == 0
    assert "s = -1 if n < 0 else 1" in project.git("show", "smallcode/work:shop.py")
    project.assert_valid()


def test_calls_prove_a_right_fix_and_refute_a_wrong_one(tmp_path):
    code = "def sign(n):\n    if n < 0:\n        s = -1\n    else:\n        s = 1\n    return s\n\n\n"
    code += "def is_on(flag):\n    return flag == True\n"
    project = chore(tmp_path, "SIM108,E712", code)
    asked = []

    def script(request):
        asked.append(json.dumps(request.body))
        if request.prompt != "calls":
            return "I cannot."
        return " two\nis_on(2)" if "is_on" in asked[-1] else " below\nsign(-1)\n# zero\nsign(0)"

    ran = project.run("up", Server(script).flag)
    landed = project.git("show", "smallcode/work:shop.py")
    assert "s = -1 if n < 0 else 1" in landed and "flag == True" in landed, ran.stderr
    assert "`is_on(2)` gave False, and then 2" in ran.stderr
    assert any("`is_on(2)` gave False" in request for request in asked)
    assert "Proven by calls: `sign(-1)`" in project.git("log", "smallcode/work")
    assert tally(project) == (2, 0, 1)


def test_two_fixes_of_a_model_teach_a_pattern_for_the_rest(tmp_path):
    code = "".join(f"def f{n}(text):\n    return type(text) == str\n\n\n" for n in range(2))
    files = {f"m{n}.py": code.replace("text", f"word{n}").replace("str", kind) for n, kind in enumerate(["int"] * 8)}
    project = chore(tmp_path, "E721", "", **files)
    project.write({"tasks.yml": (project.root / "tasks.yml").read_text().replace('"id"', '"doubts": "mark", "id"')})

    def script(request):
        snippet = request.body["messages"][-2]["content"].split("```python\n")[-1].split("\n```")[0]
        return "\n" + snippet.replace("==", "is")

    server = Server(script, slots=1)
    ran = project.run("up", "--workers=1", server.flag)
    assert ran.returncode == 0, ran.stderr
    assert tally(project) == (16, 0, 0) and len(server.sizes) <= 4


def test_the_examples_of_a_docstring_prove_a_fix_without_a_model_and_reach_no_network(tmp_path):
    code = """import socket


class Box:
    QUOTES
    >>> box = Box(1)
    >>> socket.create_connection(("127.0.0.1", PORT))
    QUOTES

    def __init__(self, size):
        self.size = size

    def __repr__(self):
        return "Box(%s)" % (self.size,)

    def describe(self):
        return "a box of %s" % (self.size,)
""".replace("QUOTES", '"' * 3)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        project = chore(tmp_path, "UP031", code.replace("PORT", str(listener.getsockname()[1])))
        ran = project.run("up")
        assert not select.select([listener], [], [], 0)[0]
    assert ran.returncode == 3 and tally(project) == (2, 1, 0), ran.stderr
    landed = project.git("show", "smallcode/work:shop.py")
    assert '"Box(%s)"' not in landed and '"a box of %s"' in landed


@pytest.mark.parametrize(
    ("body", "code", "evidence"),
    [
        ("return 7 if n < 0 else n * 2", 0, "Proven by calls"),
        ("return n * 2", 3, "`double(-1)` gave 7, and then -2"),
    ],
)
def test_calls_settle_the_rewrite_of_an_ordinary_task(tmp_path, body, code, evidence):
    old = "def double(n):\n    if n < 0:\n        return 7\n    return n + n\n"
    task = {"id": "tidy", "title": "Shorten it", "files": ["shop.py"]}
    project = Project(tmp_path, [task], {**TEST, "shop.py": old}, check="python3 -m pytest -q")
    patch = ("patch", {"path": "shop.py", "old_str": old.split("\n", 1)[1], "new_str": f"    {body}\n"})

    def script(request):
        if request.prompt == "calls":
            return " below\ndouble(-1)\n# zero\ndouble(0)\n# half\ndouble(0.5)\n# more\ndouble(3)"
        return FINISH if request.turn else patch

    ran = project.run("up", Server(script).flag)
    assert ran.returncode == code, ran.stderr
    assert evidence in ran.stdout + project.git("log", "smallcode/work")


def test_a_file_with_diagnostics_left_can_be_sent_back(tmp_path):
    project = chore(tmp_path, "F401,E721", "import os\n\n\ndef f(a):\n    return type(a) == int\n")
    assert project.run("up", Server(lambda _: "I cannot.").flag).returncode == 1
    assert project.run("revise", "lint:shop.py", "Keep the import").returncode == 0
    assert "was sent back" in project.run("accept").stderr
