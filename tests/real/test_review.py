"""A whole review, by keys and clicks, in Chromium and in Firefox."""

import shutil

import pytest
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from support.browser import served, violations
from support.programs import CACHE
from support.project import Project, file_task
from support.scripted import FINISH, Server


@pytest.fixture
def project(tmp_path):
    tasks = [file_task("base"), file_task("leans", needs=["base"]), file_task("fine"), file_task("weak", verify="true")]
    project = Project(tmp_path, tasks)
    assert project.run("up", Server().flag).returncode == 0
    return project


def test_work_is_read_revised_rejected_and_accepted(project, page):
    with served(project, "review") as review:
        page.goto(review.address)
        title, outcome = page.locator("#pane .title"), page.locator("#review .outcome")
        expect(title).to_contain_text("weak")
        expect(page.locator("#pane .step.doubt")).to_contain_text("green before")
        page.keyboard.type("eSay more\n")
        expect(outcome).to_contain_text("Sent back")
        expect(title).to_contain_text("base")
        expect(page.locator("#pane .step b")).to_have_text(["Before: failed", "After: passed"])
        page.keyboard.type("rNot wanted\n")
        expect(outcome).to_contain_text("other work leans on base")
        assert not violations(page)
        page.get_by_label("and what leans on it").check()
        page.get_by_role("button", name="Take it off the branch").dblclick()
        expect(outcome).to_contain_text("Rejected base, and with it leans")
        expect(page.locator("#queue .node")).to_have_count(2)
        page.on("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Accept the branch").click()
        expect(outcome).to_contain_text("the work of weak was sent back")
        assert project.run("reject", "weak").returncode == 0
        expect(page.locator("#queue .node")).to_have_count(1)
        page.get_by_role("button", name="Accept the branch").click()
        expect(outcome).to_contain_text("with the work of 1 task")
    assert sorted(path.name for path in (project.root / "out").iterdir()) == ["fine"]
    assert [event["reason"] for event in project.events("rejected")][0] == "Not wanted"
    project.assert_valid()


def test_held_work_is_read_and_kept(tmp_path, page):
    project = Project(tmp_path, [{"id": "tidy", "title": "Tidy", "attempts": 1, "verify": "test -f done"}])
    (project.root / "notes.txt").write_text("Notes.\n")
    project.git("add", "notes.txt")
    project.git("commit", "-qm", "Notes")
    server = Server(lambda request: FINISH if request.turn else ("bash", {"command": "rm notes.txt; touch done"}))
    assert project.run("up", server.flag).returncode == 3
    with served(project, "review") as review:
        page.goto(review.address)
        expect(page.locator("#pane .step.doubt")).to_contain_text("notes.txt")
        expect(page.locator("#pane .diff")).to_contain_text("-Notes.")
        assert not violations(page)
        page.locator("#pane").get_by_role("button", name="Keep").click()
        expect(page.locator("#review .outcome")).to_contain_text("Kept tidy")
    assert project.events("landed")[0]["kept"]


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
        webdriver.ActionChains(firefox).send_keys("rNo", webdriver.Keys.ENTER).perform()
        see("#review .outcome", "Rejected weak")
        firefox.find_element("xpath", "//button[text()='History']").click()
        see("dialog", "Attempt 1")
        firefox.find_element("css selector", "dialog summary").click()
        see("dialog details", "write_file")
