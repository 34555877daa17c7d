"""How well a model does 20 small tasks: `python3 -m bench.tasks NAME@URL [--way WAY] [--attempts N]`.

For NAME@URL, `llama-server` or `ollama` starts the test model on that server.
The tasks and their tests are model-written.
"""

import argparse
import tempfile
import time
from collections import defaultdict

from support.programs import llama_server, ollama
from support.project import Project

# The signature, what it returns, and calls with their results.
FUNCTIONS = [
    ("add(a, b)", "the sum of a and b", {"2, 3": 5, "-1, 1": 0}),
    ("is_even(n)", "True if n is even", {"4": True, "7": False}),
    ("factorial(n)", "the factorial of n", {"0": 1, "5": 120}),
    ("largest(numbers)", "the largest number in a list", {"[3, 9, 2]": 9, "[-4, -2]": -2}),
    ("gcd(a, b)", "the greatest common divisor of a and b", {"12, 18": 6, "7, 5": 1}),
    ("is_prime(n)", "True if n is a prime number", {"1": False, "2": True, "9": False, "13": True}),
    ("to_fahrenheit(celsius)", "the temperature in Fahrenheit", {"100": 212, "-40": -40}),
    ("sum_of_squares(numbers)", "the sum of the squares of a list", {"[1, 2, 3]": 14, "[]": 0}),
    ("unique(items)", "the list without duplicates, in order", {"[3, 1, 3, 2, 1]": [3, 1, 2]}),
    ("flatten(lists)", "one list with the items of all the lists", {"[[1], [], [2, 3]]": [1, 2, 3]}),
    ("initials(name)", "the first letter of each word, joined", {"'Read Only Memory'": "ROM"}),
    ("digit_sum(n)", "the sum of the digits of n", {"407": 11, "0": 0}),
    ("clamp(x, low, high)", "x limited to the range from low to high", {"5, 0, 3": 3, "-1, 0, 3": 0, "2, 0, 3": 2}),
    ("is_anagram(a, b)", "True if the two strings are anagrams", {"'salt', 'last'": True, "'aab', 'abb'": False}),
    ("is_leap(year)", "True if the year is a leap year", {"1900": False, "2000": True, "2024": True, "2023": False}),
    ("median(numbers)", "the median of a list", {"[5, 1, 3]": 3, "[4, 1, 3, 2]": 2.5}),
]
# The same, and the faulty body to mend.
FIXES = [
    ("last(items)", "the last item", {"[1, 2, 3]": 3}, "items[0]"),
    ("area(width, height)", "the area of a rectangle", {"3, 4": 12}, "width + height"),
    ("count_to(n)", "the numbers from 1 to n, with n", {"3": [1, 2, 3]}, "list(range(1, n))"),
    ("is_adult(age)", "True from the age of 18", {"18": True, "17": False}, "age > 18"),
]


def suite(attempts):
    tasks, files = [], {}
    for signature, result, cases, *body in FUNCTIONS + FIXES:
        name = signature.split("(")[0]
        asserts = [f"assert {name}({given}) == {expected!r}\n" for given, expected in cases.items()]
        files[f"test_{name}.py"] = f"from {name} import {name}\n\n{''.join(asserts)}"
        title = f"Write a Python function {signature} that returns {result}."
        if body:
            files[f"{name}.py"] = f"def {signature}:\n    return {body[0]}\n"
            title = f"Fix {signature} so that it returns {result}."
        limits = {"files": [f"{name}.py"], "attempts": attempts, "timeout": "3m"}
        tasks.append({"id": name, "title": title, "verify": f"python3 -B test_{name}.py", **limits})
    return tasks, files


def reprocessed(calls):
    """The share of prompt tokens that the server had seen in the same conversation, and worked through again."""
    seen, again = defaultdict(int), 0
    for call in calls:
        conversation = call["task"], call["attempt"]
        again += max(0, min(seen[conversation], call["usage"]["input"]) - call["usage"]["cached"])
        seen[conversation] = call["usage"]["input"]
    return again / max(1, sum(call["usage"]["input"] for call in calls))


def run(endpoint, way, attempts, max_output):
    name, address = endpoint.rsplit("@", 1)
    tasks, files = suite(attempts)
    more = "".join(f", {field}: {value}" for field, value in [("tools", way), ("max_output", max_output)] if value)
    # A reply of one token is never valid, so no task is decomposed and only direct attempts count.
    files["smallcode.marrow"] = (
        f'model Subject {{ endpoint: "{address}", name: "{name}"{more} }}\n'
        "prompt decompose_task(task: string, failure: string) { max_output: 1 }\n"
    )
    with tempfile.TemporaryDirectory() as folder:
        project, started = Project(folder, tasks, files), time.monotonic()
        result = project.run("up", timeout=6 * 3600)
        assert result.returncode in (0, 1), result.stderr
        landed, calls = project.events("landed"), [c for c in project.events("model_call") if c["prompt"] == "agent"]
    tokens = [sum(call["usage"][kind] for call in calls) for kind in ("input", "output")]
    print(
        f"{way or 'default'}: {sum(event['attempt'] == 1 for event in landed)} of {len(tasks)} at the first attempt, "
        f"{len(landed)} within {attempts}; {tokens[0]} tokens in, {tokens[1]} out, "
        f"{reprocessed(calls):.1%} of the input processed twice; {time.monotonic() - started:.0f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("endpoint")
    parser.add_argument("--way", choices=["native", "schema", "blocks"])
    parser.add_argument("--attempts", type=int, default=5)
    parser.add_argument("--max-output", type=int)
    options = parser.parse_args()
    if start := {"llama-server": llama_server, "ollama": ollama}.get(options.endpoint):
        with start() as server:
            run(f"smollm2@{server.address}", options.way, options.attempts, options.max_output)
    else:
        run(options.endpoint, options.way, options.attempts, options.max_output)
