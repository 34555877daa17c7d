"""A whole review, by keys and clicks, in Chromium, in Firefox and in a terminal."""

import json
import os
import pty
import select
import shutil
import termios

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from support.browser import served, violations
from support.nights import lint_night
from support.programs import CACHE
from support.project import Project, file_task, wait_until
from support.scripted import FINISH, Server


@pytest.fixture
def project(tmp_path):
    tasks = [file_task("base"), file_task("leans", needs=["base"]), file_task("fine"), file_task("weak", verify="true")]
    project = Project(tmp_path, tasks)
    assert project.run("up", Server().flag).returncode == 0
    return project


def confirming(page):
    """Says yes to each question, and returns the list that collects them."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    return asked


def settle(page):
    """For a moment after an action or a change under the reader's eyes, the page takes no verdict."""
    page.wait_for_timeout(900)


def test_work_is_read_revised_rejected_and_accepted(project, page):
    asked = confirming(page)
    with served(project, "review") as review:
        page.goto(review.address)
        title, outcome = page.locator("#pane .title"), page.locator("#review .outcome")
        expect(title).to_contain_text("weak")
        expect(page.locator("#pane .step.doubt")).to_contain_text("green before")
        page.keyboard.type("eSay more\n")
        expect(title).to_contain_text("base")
        expect(page.locator("#pane .proof")).to_contain_text("failed before, passed after")
        page.keyboard.type("rka")
        expect(outcome).to_contain_text("Sent back")
        expect(outcome).to_contain_text("other work leans on base")
        assert not violations(page)
        page.get_by_label("Why, if you like").fill("Not wanted")
        page.get_by_label("and what leans on it").check()
        settle(page)
        page.get_by_role("button", name="Apply 1 verdict").dblclick()
        expect(outcome).to_contain_text("Rejected base, and with it leans")
        expect(page.locator("#queue .node")).to_have_count(2)
        settle(page)
        page.get_by_role("button", name="Accept into main").click()
        expect(outcome).to_contain_text("the work of weak was sent back")
        assert project.run("reject", "weak").returncode == 0
        expect(page.locator("#queue .node")).to_have_count(1)
        page.get_by_role("button", name="Accept into main").click()
        expect(outcome).to_contain_text("with the work of 1 task")
        expect(page.locator("#queue")).to_contain_text("Merged already")
    assert "from smallcode/work into main" in asked[-1]
    assert sorted(path.name for path in (project.root / "out").iterdir()) == ["fine"]
    assert [event["reason"] for event in project.events("rejected")][0] == "Not wanted"
    project.assert_valid()


def test_held_work_is_read_whole_and_kept(tmp_path, page):
    confirming(page)
    project = Project(tmp_path, [{"id": "tidy", "title": "Tidy", "attempts": 1, "verify": "test -f done"}])
    (project.root / "notes.txt").write_text("Notes.\n")
    project.git("add", "notes.txt")
    project.git("commit", "-qm", "Notes")
    command = "rm notes.txt; echo 'HEAD = \"-----BEGIN PRIVATE KEY-----\"' > done; echo 'run()' >> done"
    server = Server(lambda request: FINISH if request.turn else ("bash", {"command": command}))
    assert project.run("up", server.flag).returncode == 3
    with served(project, "review") as review:
        page.goto(review.address)
        expect(page.locator("#pane .step.doubt").first).to_contain_text("notes.txt")
        expect(page.locator("#pane .diff")).to_contain_text(["+run()", "-Notes."])
        assert not violations(page)
        page.keyboard.type("ya")
        expect(page.locator("#review .outcome")).to_contain_text("Kept tidy")
    assert project.events("landed")[0]["kept"]


def test_300_fixes_are_three_decisions_and_one_fix_can_go_alone(tmp_path, page):
    project = lint_night(tmp_path, files=20, functions=5)
    asked = confirming(page)
    title = page.locator("#pane .title")
    with served(project, "review") as review:
        page.goto(review.address)
        expect(page.locator("#queue .node")).to_have_count(3)
        expect(title).to_contain_text("100 fixes in 20 files")
        expect(page.locator("#pane .unrun + .doubt").first).to_contain_text("no test runs")
        page.get_by_role("button", name="Reject", exact=True).dblclick(delay=190)
        expect(page.locator("#queue .tag")).to_have_count(1)
        page.keyboard.type("uykorojjoR")
        expect(page.locator("#queue .tag")).to_have_text(["99 to keep", "1 to reject", "5 to reject", "5 to reject"])
        page.keyboard.type("urj")
        page.reload()
        expect(page.locator("#queue .tag")).to_have_text(["99 to keep", "1 to reject", "1 to reject"])
        wait_until(lambda: len(json.loads((project.root / ".small-cache/review.json").read_text())["verdicts"]) == 101)
    with served(project, "review") as review:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto(review.address)
        expect(title).to_contain_text("safe fixes")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert not violations(page)
        assert "has not been applied" in project.run("accept").stderr
        page.keyboard.press("a")
        expect(page.locator("#review .outcome")).to_contain_text("whose fixes were rejected", timeout=120_000)
        assert page.locator("#review .outcome .bad").count() == 0
    assert "keep 99, reject 2" in asked[0]

    def count(words):
        return len(project.git("grep", "-h", words, "smallcode/work", "--", "*.py").splitlines())

    for _ in ("now", "after another night"):
        assert (count("else 1"), count("else:"), count('f"plain"')) == (99, 1, 1)
        project.run("up")
    assert "99 fixes in 20 files" in project.run("report", "--markdown").stdout
    project.assert_valid()


def test_a_changed_line_that_no_test_runs_is_marked_and_a_second_tab_loses_no_verdict(tmp_path, page):
    old = "def f(n):\n    if n:\n        return 1\n    return 2\n"
    files = {"shop.py": old, "test_it.py": "import shop\n\n\ndef test_it():\n    assert shop.f(1) == 1 + 2\n"}
    project = Project(tmp_path, [{"id": "fix", "title": "Mend f", "verify": "python3 -m pytest -q"}], files)
    edit = ("write_file", {"path": "shop.py", "content": old.replace("1", "n + 2").replace("return 2", "return n")})
    server = Server(lambda request: "No." if request.prompt != "agent" else FINISH if request.turn else edit)
    assert project.run("up", server.flag).returncode == 0
    notes = project.root / ".small-cache/review.json"
    with served(project, "review") as review:
        older = page.context.browser.new_page()
        for tab in (older, page):
            tab.goto(review.address)
            expect(tab.locator("#pane .unrun + .doubt")).to_have_text("no test runs shop.py:4")
        page.keyboard.press("r")
        wait_until(lambda: notes.exists() and "reject" in notes.read_text())
        with older.expect_response(lambda response: response.request.method == "POST"):
            older.keyboard.press("j")
    assert "reject" in notes.read_text()


def test_a_terminal_walks_the_same_groups(tmp_path):
    project = lint_night(tmp_path, files=2, functions=2)
    ours, theirs = pty.openpty()

    def see(words):
        said = b""
        while words.encode() not in said:
            assert select.select([ours], [], [], 60)[0], said
            said += os.read(ours, 65536)

    with project.start("review", "--terminal", stdin=theirs, stdout=theirs, stderr=theirs) as review:
        try:
            for words, keys in [
                ("(0 to", "y"),
                ("(4 to", "a"),
                ("Enter", "\r"),
                ("Any key", " "),
                ("of 3, landed", "q"),
            ]:
                see(words)
                wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON, 30)
                os.write(ours, keys.encode())
            assert review.wait(30) == 0
        finally:
            review.kill()
    assert len([event for event in project.events("landed") if event.get("kept")]) == 2


def test_firefox_rejects_by_keys_and_opens_a_transcript(project):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("-headless")
    service = webdriver.FirefoxService(str(CACHE / "tools/bin/geckodriver"))
    with served(project, "review") as review, webdriver.Firefox(options, service) as firefox:

        def see(selector, words):
            script = "return document.querySelector(arguments[0])?.textContent ?? ''"
            WebDriverWait(firefox, 30).until(lambda _: words in firefox.execute_script(script, selector))

        firefox.get(review.address)
        see("#pane", "+done")
        firefox.execute_script("window.confirm = () => true")
        webdriver.ActionChains(firefox).send_keys("ra").perform()
        see("#review .outcome", "Rejected weak")
        firefox.find_element("xpath", "//button[text()='History']").click()
        see("dialog", "Attempt 1")
        firefox.find_element("css selector", "dialog summary").click()
        see("dialog details", "write_file")
