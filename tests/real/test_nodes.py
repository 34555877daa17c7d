"""Checks on nodes, through a real broker with TLS and `deploy/nats.conf`."""

import json
import os
import random
import signal
import socket
import ssl
import subprocess

import pytest
from support.cluster import PASSWORDS, Cluster
from support.project import BINARY, Project, file_task, wait_until
from support.scripted import Server


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.server = cluster.broker()
        yield cluster


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


def places(project):
    return {check.get("node") for check in project.events("checked")}


def up(project, code=0):
    run = project.run("up", Server().flag, timeout=300)
    assert run.returncode == code, run.stderr + run.stdout
    project.assert_valid()
    return run.stderr


def test_two_orchestrators_share_nodes_and_every_view_names_them(tmp_path, cluster, page):
    cluster.node("one")
    cluster.node("two")
    large = random.Random(1).randbytes(6 << 20).hex()
    tasks = [file_task(name, verify=f"test -f made -a -s large -a -f out/{name}") for name in "abcd"]
    files = {"large": large, ".gitignore": "made"}
    projects = [cluster.join(Project(tmp_path / name, tasks, files, setup="touch made")) for name in "pq"]
    runs = [project.start("up", Server().flag) for project in projects]
    assert [run.wait(300) for run in runs] == [0, 0]
    for project in projects:
        assert sorted(project.landed()) == list("abcd") and places(project) >= {"one", "two"}
        assert all(check.get("node") for check in project.events("checked") if check["exit_code"] == 0)
    assert "Violation" not in cluster.log("broker")
    assert "on node" in project.run("log", "a").stdout
    assert "2 nodes with 2 slots: one, two" in project.run("doctor").stdout
    project.run("report")
    page.goto((project.root / ".small-cache/report.html").as_uri())
    assert "two" in page.inner_text("#machines")


@pytest.mark.parametrize(
    ("command", "credentials", "words"),
    [
        ("up", "up:wrong", "refused the credentials"),
        ("node", "node:wrong", "refused the credentials"),
        ("up", f"node:{PASSWORDS['node']}", "need their own credentials"),
        ("node", f"up:{PASSWORDS['up']}", "need their own credentials"),
    ],
)
def test_wrong_credentials_end_it_without_a_retry(tmp_path, cluster, command, credentials, words):
    project = cluster.join(Project(tmp_path, [file_task("a", run="true")]))
    (cluster.folder / "up.creds").write_text(credentials)
    run = project.run(command, timeout=60)
    assert run.returncode == 2 and words in run.stderr, run.stderr
    assert cluster.log("broker").count("authentication error") <= 1
    assert not (project.root / ".small").exists()


def test_an_unknown_certificate_is_refused(tmp_path, cluster):
    project = cluster.join(Project(tmp_path, [file_task("a", run="true")]))
    del project.env["SMALLCODE_NATS_CA"]
    run = project.run("node", timeout=60)
    assert run.returncode == 2 and "SMALLCODE_NATS_CA" in run.stderr, run.stderr


@pytest.mark.parametrize("subject", ["smallcode.job.any", "smallcode.roll", "$O.smallcode-packs.C.any"])
def test_a_nodes_credentials_send_no_job_and_no_code(cluster, subject):
    context = ssl.create_default_context(cafile=cluster.folder / "certificate.pem")
    with socket.create_connection((cluster.host, cluster.port), timeout=30) as plain:
        plain.recv(4096)
        with context.wrap_socket(plain, server_hostname=cluster.host) as secure:
            login = json.dumps({"user": "node", "pass": PASSWORDS["node"], "verbose": False})
            secure.sendall(f"CONNECT {login}\r\nPUB {subject} 0\r\n\r\nPING\r\n".encode())
            assert b"Permissions Violation for Publish" in secure.recv(4096)


def test_no_check_reads_credentials_and_no_key_travels(tmp_path, cluster):
    cluster.node("one")
    own = f"{cluster.folder}/$([ $WHERE ] && echo node || echo up).creds"
    blind = f"if cat {own} || env | grep -e SMALLCODE_NATS -e _API_KEY; then exit 9; fi; test -f out/a"
    project = cluster.join(Project(tmp_path, [file_task("a", verify=blind)]))
    project.env.update(ANTHROPIC_API_KEY="cloud", SMALLCODE_API_KEY="local")
    up(project)
    assert places(project) == {"one", None} and all(check["exit_code"] != 9 for check in project.events("checked"))


def test_a_node_without_the_toolchain_is_set_aside_and_costs_no_attempt(tmp_path, cluster):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/tool").symlink_to("/usr/bin/test")
    cluster.node("bare")
    project = cluster.join(Project(tmp_path, [file_task("a", verify="tool -f out/a", attempts=1)]))
    project.env["PATH"] += f":{tmp_path}/bin"
    said = up(project)
    assert "node bare is set aside" in said and "tool: command not found" in said, said
    assert places(project) == {None}


@pytest.mark.parametrize(("setting", "place"), [("false", None), ("true", "one")])
def test_hidden_checks_stay_here_unless_they_are_let_go(tmp_path, cluster, setting, place):
    cluster.node("one")
    project = cluster.join(Project(tmp_path, [file_task("a", hidden={"run": "sh held.sh", "files": ["held.sh"]})]))
    project.write({"held.sh": "grep done out/a"})
    project.env["SMALLCODE_NATS_HIDDEN"] = setting
    up(project)
    assert {check.get("node") for check in project.events("checked") if "further" in check["command"]} == {place}


def test_a_repository_that_packs_cannot_carry_is_checked_here(tmp_path, cluster):
    cluster.node("one")
    project = cluster.join(Project(tmp_path, [file_task("a")], {".gitattributes": "*.bin filter=own"}))
    assert "do not travel to nodes" in up(project) and places(project) == {None}


def held_check(tmp_path, cluster, notes):
    """A run whose first check is on a node, and waits there for the file `go`."""
    node = cluster.node("one")
    verify = f"touch {notes}/$WHERE-began; until test -f {notes}/go; do sleep 0.05; done; test -f out/a"
    project = cluster.join(Project(tmp_path, [file_task("a", verify=verify)], sandbox={"writable": [str(notes)]}))
    run = project.start("up", Server().flag, stderr=subprocess.DEVNULL)
    cluster.processes.append(run)
    wait_until((notes / "one-began").exists)
    # The check's own idea of its id holds only in its namespace.
    pid = subprocess.check_output(["pgrep", "-of", f"^bash .*{notes}/go"], text=True).strip()
    return project, run, node, f"/proc/{pid}/cwd"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_check_of_a_run_that_ends_is_killed(tmp_path, cluster, notes, ending):
    _, run, node, check = held_check(tmp_path, cluster, notes)
    run.send_signal(ending)
    wait_until(lambda: not os.path.exists(check), 60)
    assert node.poll() is None


def test_a_node_finishes_its_check_on_sigterm(tmp_path, cluster, notes):
    project, run, node, check = held_check(tmp_path, cluster, notes)
    node.terminate()
    wait_until(lambda: "Finishing" in cluster.log("one"))
    assert os.path.exists(check)
    (notes / "go").touch()
    assert (node.wait(60), run.wait(120)) == (0, 0) and places(project) == {"one", None}


def test_a_broker_that_comes_back_empty_carries_code_again(tmp_path, cluster, notes):
    project, run, _, _ = held_check(tmp_path, cluster, notes)
    cluster.server.kill()
    cluster.server.wait()
    cluster.broker(store="empty")
    wait_until(lambda: "1 node with" in project.run("doctor").stdout)
    (notes / "go").touch()
    assert run.wait(120) == 0 and len(project.events("attempt_started")) == 1
    assert any(check.get("node") and check["exit_code"] == 0 for check in project.events("checked"))


def test_exclusive_holds_between_the_nodes_of_one_machine(tmp_path, cluster, notes):
    cluster.node("one")
    cluster.node("two")
    alone = f"mkdir {notes}/held || touch {notes}/clash; sleep 0.2; rmdir {notes}/held"
    tasks = [file_task("a", verify=f"{alone}; test -f out/a", exclusive=[str(notes)])]
    projects = [cluster.join(Project(tmp_path / name, tasks, sandbox={"writable": [str(notes)]})) for name in "pqr"]
    runs = [project.start("up", Server().flag) for project in projects]
    assert [run.wait(300) for run in runs] == [0, 0, 0] and not (notes / "clash").exists()


def test_a_node_names_what_it_lacks_to_start(tmp_path):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    run = subprocess.run([BINARY, "node"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
    assert run.returncode == 2 and "--nats URL" in run.stderr
