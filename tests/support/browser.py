"""The page in a browser."""

import re
import subprocess
from contextlib import contextmanager

from support.programs import CACHE


@contextmanager
def served(project, *arguments):
    """The process, with the `address` that it printed."""
    with project.start(*arguments, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            process.address = re.search(r"http://\S+", process.stderr.readline()).group()
            yield process
        finally:
            process.kill()


def violations(page):
    """What axe-core has against the page as it stands."""
    page.evaluate((CACHE / "node/node_modules/axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in found]
