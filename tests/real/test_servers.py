"""Tasks of the example project on real servers. Whatever the model says, these things must hold."""

import json
import os
import shlex
import signal
import subprocess

import yaml
from support.programs import get, llama_command, llama_server, ollama
from support.project import Project, free_port, wait_until

BRANCH = "smallcode/textkit"
UP = ["up", "--only=palindrome", "--only=words"]


def assert_trustworthy(project, code, wanted=3):
    tasks = json.loads(project.run("status", "--json").stdout)["tasks"]
    completed = sorted(task["id"] for task in tasks if task["status"] == "completed")
    assert completed and completed == sorted(project.landed(BRANCH))
    # What is left may be blocked, or only held.
    assert code in ([0] if len(completed) == wanted else [1, 3])
    project.assert_valid()
    project.git("checkout", "-q", BRANCH)
    for task in yaml.safe_load((project.root / "tasks.yml").read_text())["tasks"]:
        if task["id"] in completed:
            subprocess.run(task["verify"], shell=True, cwd=project.root, check=True)


def is_generating(address):
    slots = get(f"http://{address}/slots") or ""
    return '"is_processing":true' in slots


def failed_calls(project):
    return [call for call in project.events("model_call") if call.get("error") == "broken"]


def test_two_servers_share_the_work(tmp_path):
    project = Project(tmp_path)
    with llama_server() as one, ollama() as two:
        code = project.start(*UP, f"--model=smollm2@{one.address}", f"--model=smollm2@{two.address}").wait(900)
    assert_trustworthy(project, code)
    assert {call["server"] for call in project.events("model_call")} == {one.address, two.address}


def test_a_second_server_takes_over_from_a_killed_one(tmp_path):
    project = Project(tmp_path)
    with llama_server() as one, ollama() as two:
        run = project.start(*UP, f"--model=smollm2@{one.address}", f"--model=smollm2@{two.address}")
        wait_until(lambda: is_generating(one.address))
        one.kill()
        assert_trustworthy(project, run.wait(900))
    assert failed_calls(project) and project.events("failover")[0]["to"] == two.address


def test_a_declared_server_is_restarted_after_a_kill_and_stopped_at_the_end(tmp_path):
    port, pid_file = free_port(), tmp_path / "pid"
    command = f"echo $$ > {pid_file}; exec {shlex.join(llama_command(port))}"
    declaration = f'model Coder {{ endpoint: "127.0.0.1:{port}", command: {json.dumps(command)} }}'
    project = Project(tmp_path, files={"smallcode.marrow": declaration})
    # This server is slow without AVX, and one task shows the restart.
    run = project.start("up", "--only=reverse")
    wait_until(lambda: pid_file.exists() and is_generating(f"127.0.0.1:{port}"))
    os.kill(int(pid_file.read_text()), signal.SIGKILL)
    assert_trustworthy(project, run.wait(900), wanted=1)
    assert failed_calls(project) and sum(event["state"] == "started" for event in project.events("server")) == 2
    wait_until(lambda: not os.path.exists(f"/proc/{int(pid_file.read_text())}/cwd"))
