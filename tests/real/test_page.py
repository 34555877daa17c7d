"""The live page and the written report, in headless Chromium."""

import json
import re
import shutil
import threading

from playwright.sync_api import expect
from support.browser import served, violations
from support.project import Project, file_task, wait_until
from support.scripted import FINISH, Server, comply

MARKUP = "<img src=x onerror=alert(1)>"
# The names of the tasks that some edge passes behind.
CROSSED = """() => {
  const path = document.querySelector(".edge"), origin = path.ownerSVGElement.getBoundingClientRect();
  const points = Array.from({length: path.getTotalLength() / 4}, (_, at) => path.getPointAtLength(at * 4));
  const holds = (box) => points.some(({x, y}) =>
    x + origin.x > box.left + 2 && x + origin.x < box.right - 2 && y + origin.y > box.top && y + origin.y < box.bottom);
  const nodes = [...document.querySelectorAll(".canvas .node")];
  return nodes.filter((node) => holds(node.getBoundingClientRect())).map((node) => node.textContent);
}"""


def open_report(page, project):
    page.goto(f"file://{project.run('report').stdout.strip()}")


def brainstorm(request):
    approaches = [{"name": name, "tradeoff": MARKUP} for name in ("files", "sqlite", "postgres")]
    ideas = json.dumps({"problem": "Where to store it", "approaches": approaches, "recommendation": "files"})
    return ideas if request.prompt == "brainstorm" else comply(request)


def test_a_live_run_shows_a_transcript_and_takes_a_double_click_once(tmp_path, page):
    project = Project(tmp_path, [file_task("store", skill="brainstorming"), file_task("plain", title=MARKUP)])
    with served(project, "up", "--ui", Server(brainstorm).flag) as run:
        page.goto(run.address)
        page.locator("#graph .node.completed").click()
        expect(page.locator("dialog .step.red")).to_contain_text("before the change")
        expect(page.locator("dialog .added .code").last).to_have_text("+done")
        page.get_by_text("Attempt 1", exact=True).click()
        expect(page.locator("dialog details")).to_contain_text("write_file")
        assert not violations(page)
        page.get_by_role("button", name="Close").click()
        page.get_by_role("button", name="2. sqlite").dblclick()
        expect(page.locator("h1")).to_have_text("2 of 2 tasks completed")
        assert page.locator("img").count() == 0 and run.wait(30) == 0
    assert len(project.events("answered")) == 1


def test_typing_and_open_sections_outlast_changes_and_the_run_waits_for_a_hint(tmp_path, page):
    gates = [threading.Event(), threading.Event()]

    def script(request):
        if request.task == "slow":
            gates[min(request.turn, 1)].wait(60)
        return comply(request) if request.task == "slow" or "use tabs" in json.dumps(request.body) else FINISH

    project = Project(tmp_path, [file_task("stuck", attempts=1), file_task("slow")])
    with served(project, "up", "--ui", Server(script).flag) as run:
        page.goto(run.address)
        page.get_by_text("Its changes").click(timeout=60_000)
        clock = page.locator(".figures b").first
        expect(clock).not_to_have_text(clock.inner_text())
        page.locator("#graph .node.in_progress").click()
        page.get_by_text("Attempt 1", exact=True).click()
        gates[0].set()
        expect(page.locator("dialog details")).to_contain_text("→ write_file")
        page.keyboard.press("Escape")
        page.locator("#needs").get_by_label("A hint for the model").press_sequentially("use ")
        gates[1].set()
        expect(page.locator("h1")).to_have_text("1 of 2 tasks completed")
        expect(page.locator("#needs details")).to_have_attribute("open", "")
        expect(page.locator("#outlook")).to_contain_text("It waits until")
        page.keyboard.type("tabs\n")
        assert run.wait(30) == 0
    assert [answer["text"] for answer in project.events("answered")] == ["use tabs"]


def test_a_killed_run_says_what_is_left_and_why(tmp_path, page):
    never = threading.Event()
    server = Server(lambda request: never.wait(60) if request.task == "slow" else comply(request))
    stuck = file_task("stuck", run="false", attempts=1)
    tasks = [file_task("slow"), stuck, file_task("after", needs=["stuck"]), file_task("off", status="cancelled")]
    project = Project(tmp_path, tasks)
    with served(project, "up", "--ui", server.flag) as run:
        page.goto(run.address)
        expect(page.locator("#graph .node.blocked")).to_have_count(1)
        expect(page.locator("#graph .node.in_progress")).to_have_count(1)
    expect(page).to_have_title(re.compile(r"\(1 need you\) 0/3 Cut short"))
    expect(page.locator("#problem")).to_be_in_viewport()
    open_report(page, project)
    expect(page.locator("h1")).to_have_text("0 of 3 tasks completed")
    expect(page.locator("#next")).to_contain_text("smallcode-orch up --model")
    expect(page.locator("#needs")).to_contain_text("2 tasks still to do")
    for words in ("slowwas cut short", "needs stuck, which is blocked", "– off"):
        expect(page.locator("#graph")).to_contain_text(words)
    project.run("up", Server().flag)
    open_report(page, project)
    expect(page.locator("header")).to_contain_text("resumed its work. It had cut short slow.")


def test_a_hint_outlasts_its_card_and_none_of_it_is_a_command(tmp_path, page):
    gate = threading.Event()

    def script(request):
        if request.task == "slow":
            gate.wait(60)
        return comply(request) if request.task != "stuck" or "go on" in json.dumps(request.body) else FINISH

    project = Project(tmp_path, [file_task("fine"), file_task("stuck", attempts=1), file_task("slow")])
    with served(project, "up", "--ui", "--until", "1h", Server(script).flag) as run:
        page.goto(run.address)
        hint = page.locator("#needs").get_by_label("A hint for the model")
        hint.press_sequentially("w", timeout=60_000)
        expect(page.locator("#outlook")).to_contain_text("It stops at")
        project.run("answer", "stuck", "go on")
        expect(page.locator("h1")).to_have_text("2 of 3 tasks completed")
        page.keyboard.type("rite the rest")
        expect(hint).to_have_value("write the rest")
        expect(page.locator("#queue .tag")).to_have_count(0)
        wait_until(lambda: "the rest" in (project.root / ".small-cache/review.json").read_text())
        page.reload()
        expect(hint).to_have_value("write the rest")
        gate.set()


def test_a_call_that_hangs_and_a_chore_that_is_not_listed_are_shown(tmp_path, page):
    never = threading.Event()
    chore = {"id": "later", "title": "Do {item}", "each": ["a", "b"], "run": "true", "needs": ["slow"]}
    project = Project(tmp_path, [file_task("slow"), chore])
    with served(project, "up", "--ui", Server(lambda _: never.wait(60)).flag) as run:
        page.goto(run.address)
        expect(page.locator("#timeline svg.open")).to_have_attribute("aria-label", re.compile("not answered yet"))
        expect(page.locator("header")).to_contain_text("The items of later are not listed yet")
        expect(page.locator("h1")).to_have_text("0 of 1 tasks completed")


def test_a_server_that_is_down_is_named(tmp_path, page):
    project, server = Project(tmp_path, [file_task("a")]), Server()
    server.script = lambda request: setattr(server, "is_down", True) or ("bash", {"command": "true"})
    with served(project, "up", "--ui", server.flag) as run:
        page.goto(run.address)
        expect(page.locator("#needs")).to_contain_text(f"{server.server_port} has been down since", timeout=60_000)


def test_work_that_another_task_broke_shows_what_is_on_the_branch(tmp_path, page):
    def script(request):
        path = "wrong" if request.attempt == 1 else "out/a"
        return FINISH if request.turn else ("write_file", {"path": path, "content": f"{path}\n"})

    breaker = {"id": "breaker", "title": "Break it", "needs": ["a"], "run": "rm out/a"}
    project = Project(tmp_path, [file_task("a"), breaker])
    assert project.run("up", Server(script).flag).returncode == 1
    open_report(page, project)
    page.get_by_text("Its changes").click()
    expect(page.locator("#needs .card.blocked")).to_contain_text("Its code is on the branch")
    expect(page.locator("#needs .added .code")).to_have_text(["+out/a"])


def test_doubts_outlast_the_ledger_and_each_server_has_a_row(tmp_path, page):
    project = Project(
        tmp_path, [file_task(f"t{n}", verify="true" if n < 20 else f"test -f out/t{n}") for n in range(22)]
    )
    servers = [Server(seconds=0.1), Server(seconds=0.1)]
    assert project.run("up", *(server.flag for server in servers)).returncode == 0
    open_report(page, project)
    expect(page.locator("#models tr")).to_have_count(3)
    shutil.rmtree(project.root / ".small")
    assert project.run("up", servers[0].flag).returncode == 0
    open_report(page, project)
    expect(page.locator("#needs .doubt")).to_contain_text("20 tasks landed in doubt")
    page.keyboard.press("Tab")
    page.keyboard.type("doubt write")
    expect(page.locator("#matches")).to_contain_text("20 tasks")
    expect(page.locator("#graph .node")).to_have_count(20)
    expect(page.locator("#graph .node.doubt")).to_have_count(20)


def test_a_report_of_500_tasks_loads_nothing_clips_no_diff_and_fits_a_phone(tmp_path, page):
    names = [f"a-very-long-name-that-many-tasks-share-{n}-and-that-goes-on" for n in range(12)]
    linked = [file_task(name, needs=names[:n][-5::2]) for n, name in enumerate(names)]
    chore = {"id": "chore", "each": [f"f{n}" for n in range(487)], "title": "Skip {item}", "verify": "true"}
    long = {"id": "long", "title": "Long", "run": "seq -f 'a line of some length, which is number %g' 700 > long.txt"}
    project = Project(tmp_path, [*linked, chore, long])
    assert project.run("up", Server().flag).returncode == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    open_report(page, project)
    page.locator("#queue").get_by_text("long", exact=True).click()
    expect(page.locator("#pane .added")).to_have_count(700)
    assert page.evaluate(CROSSED) == []
    assert page.locator(".canvas .node").evaluate_all("all => all.every((n) => n.scrollHeight <= n.clientHeight + 1)")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert not violations(page)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_text("487 items: 487 needed nothing").click()
    page.get_by_label("Filter its items").fill("skip f48")
    expect(page.locator("dialog .node")).to_have_count(8)
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert len(requests) == 1
