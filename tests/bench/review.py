"""The page with many fixes, and the night that makes them: `python3 -m bench.review [FILES] [FUNCTIONS]`.

Each function has three fixes. It needs ruff, pytest and Chromium.
"""

import shutil
import statistics
import sys
import tempfile
import time

from playwright.sync_api import sync_playwright
from support.browser import served
from support.nights import lint_night

KEY = """key => new Promise((done) => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  requestAnimationFrame(() => done(performance.now() - start));
})"""


def main(files: int = 100, functions: int = 17) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        started = time.monotonic()
        project = lint_night(folder, files, functions)
        print(f"{3 * files * functions} fixes in {time.monotonic() - started:.0f} s")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with served(project, "review") as review:
            for visit in ("first", "second"):
                started = time.monotonic()
                page.goto(review.address)
                page.wait_for_selector("#pane .line")
                print(f"usable after {time.monotonic() - started:.2f} s on the {visit} visit")
                page.goto("about:blank")
            page.goto(review.address)
            page.wait_for_selector("#pane .line")
            times = [page.evaluate(KEY, key) for key in "yukojjjrjyujkjjo" * 3]
            print(f"a key answers in {statistics.median(times):.0f} ms, and {max(times):.0f} ms at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
