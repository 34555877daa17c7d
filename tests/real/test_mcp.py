"""`mcp`, through the protocol's own Python client."""

import asyncio
import json
import threading

from mcp import Client, StdioServerParameters
from support.project import BINARY, Project, file_task, wait_until
from support.scripted import Server, comply


def use(project, server, *calls):
    """The results of the calls, which one client makes before it hangs up."""

    async def session():
        command = StdioServerParameters(command=BINARY, args=["mcp", server.flag], cwd=project.root, env=project.env)
        async with Client(command) as client:
            return [await client.call_tool(tool, arguments) for tool, arguments in calls]

    return asyncio.run(session())


def test_a_run_outlives_its_client_and_the_next_one_reviews_the_work(tmp_path):
    go_on = threading.Event()
    server = Server(lambda request: go_on.wait(60) and comply(request))
    project = Project(tmp_path, [file_task("first")])
    try:
        added, started = use(project, server, ("add_task", file_task("second", files="out/second")), ("start", {}))
        assert not added.is_error and "has started" in started.content[0].text
        go_on.set()
        wait_until(lambda: not json.loads(project.run("status", "--json").stdout)["running"])
    finally:
        project.run("stop")

    calls = [
        ("diff", {"task": "second"}),
        ("log", {"task": "second"}),
        ("search", {"query": "second"}),
        ("reject", {"task": "second", "why": "Not wanted"}),
        ("revise", {"task": "first", "text": "Shorter"}),
        ("answer", {"task": "frist", "text": "A hint"}),
        ("status", {}),
    ]
    results = use(project, server, *calls)
    diff, log, hits, _, _, mistake, status = (result.content[0].text for result in results)
    assert [result.is_error for result in results] == [tool == "answer" for tool, _ in calls]
    assert "+done" in diff and "write_file" in log and "tasks.yml" in hits and "did you mean `first`" in mistake
    assert [task["status"] for task in json.loads(status)["tasks"]] == ["pending", "cancelled"]
