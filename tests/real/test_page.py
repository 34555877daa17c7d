"""The live page and the written report, in headless Chromium."""

import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from support.project import Project, file_task
from support.scripted import Server, comply

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        yield page
        assert not errors


def brainstorm(request):
    approaches = [{"name": name, "tradeoff": MARKUP} for name in ("files", "sqlite", "postgres")]
    ideas = json.dumps({"problem": "Where to store it", "approaches": approaches, "recommendation": "files"})
    return ideas if request.prompt == "brainstorm" else comply(request)


def test_a_live_run_shows_a_task_and_takes_an_answer(tmp_path, page):
    project = Project(tmp_path, [file_task("store", skill="brainstorming"), file_task("plain", title=MARKUP)])
    with project.start("up", "--ui", Server(brainstorm).flag, stderr=subprocess.PIPE) as run:
        try:
            page.goto(re.search(r"http://\S+", run.stderr.readline()).group())
            page.locator(".node.completed").click()
            expect(page.locator("dialog .step.red")).to_contain_text("before the change")
            expect(page.locator("dialog .step.green").last).to_contain_text("on the merged result")
            expect(page.locator("dialog .added").last).to_have_text("+done")
            page.get_by_role("button", name="Close").click()
            page.get_by_role("button", name="2. sqlite").click()
            expect(page.locator("h1")).to_have_text("2 of 2 tasks completed")
            assert page.locator("img").count() == 0 and run.wait(30) == 0
        finally:
            run.kill()


def test_a_report_of_500_tasks_loads_nothing_and_can_be_filtered(tmp_path, page):
    tasks = [file_task(f"t{n}", needs=[f"t{n - 50}"] if n >= 50 else []) for n in range(500)]
    project = Project(tmp_path, [*tasks, file_task("stuck", verify="false", attempts=1)])
    assert project.run("up", Server().flag).returncode == 1
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"file://{project.run('report').stdout.strip()}")
    expect(page.locator(".node")).to_have_count(501)
    page.get_by_text("Its best diff").click()
    expect(page.locator("#needs .added").last).to_have_text("+done")
    page.get_by_label("Filter tasks").fill("blocked")
    expect(page.locator(".node")).to_have_count(1)
    assert len(requests) == 1
