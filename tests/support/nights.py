"""Finished runs to review."""

from support.project import Project

FUNCTION = """

def sign_{n}(number):
    print(f"plain")
    if number < {n}:
        sign = -1
    else:
        sign = 1
    print(sign)
    return [number]
    """.rstrip(" ")
TESTED = "\n\ndef empty_{n}():\n    return dict(a={n})\n"
TEST = "import {module}\n\n\ndef test_it():\n    assert [{calls}] == [{values}]\n"


def lint_night(folder, files, functions):
    """Each function has three fixes: a safe one, a suggestion that a test pins, and one that is held."""
    texts, numbers = {}, range(functions)
    for module in (f"m{n}" for n in range(files)):
        texts[f"{module}.py"] = "".join((FUNCTION + TESTED).format(n=n) for n in numbers).lstrip()
        calls, values = (
            ", ".join(one.format(m=module, n=n) for n in numbers) for one in ("{m}.empty_{n}()", "{{'a': {n}}}")
        )
        texts[f"tests/test_{module}.py"] = TEST.format(module=module, calls=calls, values=values)
    task = {"id": "lint", "mend": "ruff check --isolated --no-cache --select F541,SIM108,C408 ."}
    project = Project(folder, [task], texts, check="python3 -m pytest -q")
    ran = project.run("up")
    assert ran.returncode == 3, ran.stderr
    return project
