"""Checks on nodes, each in a network namespace of its own. It needs `ip`, and user namespaces.

python3 -m bench.nodes scaling    the same graph on 1 to 16 nodes
python3 -m bench.nodes chaos      200 tasks, through killed, cut off and frozen nodes, and a killed broker
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.cluster import Cluster
from support.project import Project, file_task, wait_until
from support.scripted import FINISH, Server, comply

from bench.chaos import QUIET, assert_exactly_once, processes_in

BRIDGE = "10.77.0.1"
# Longer than a lease, so that the node comes back with a result that nobody wants.
AWAY_SECONDS = 14


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def make_network(count: int) -> None:
    shell("mount -t tmpfs none /run && ip link set lo up")
    shell(f"ip link add hub type bridge && ip address add {BRIDGE}/24 dev hub && ip link set hub up")
    for n in range(count):
        shell(f"ip netns add n{n} && ip link add wire{n} type veth peer name eth0 netns n{n}")
        shell(f"ip link set wire{n} master hub up && ip -n n{n} link set eth0 up")
        shell(f"ip -n n{n} address add 10.77.0.{n + 2}/24 dev eth0")


def start_node(cluster: Cluster, number: int) -> subprocess.Popen[bytes]:
    return cluster.node(f"n{number}", prefix=["ip", "netns", "exec", f"n{number}"])


def scaling(folder: Path, cluster: Cluster) -> None:
    cluster.broker()
    tasks = [file_task(f"t{n}", verify=f"sleep 1; test -f out/t{n}") for n in range(48)]
    for count in 1, 2, 4, 8, 16:
        for number in range(count // 2, count):
            start_node(cluster, number)
        project, started = cluster.join(Project(folder / str(count), tasks)), time.monotonic()
        assert project.run("up", Server(slots=8).flag, "--jobs=1").returncode == 0
        seconds, checks = time.monotonic() - started, project.events("checked")
        here = sum("node" not in check for check in checks)
        print(f"{count} nodes: {seconds:.0f} s, {len(checks)} checks, {here} of them here", flush=True)


def chaos(folder: Path, cluster: Cluster) -> None:
    def script(request):
        """Every tenth task is never done, so that a stray pass would land it."""
        wrong = ("write_file", {"path": f"out/{request.task}", "content": "wrong"})
        return (FINISH if request.turn else wrong) if request.task.startswith("bad") else comply(request)

    def task(name: str, **fields: object) -> dict[str, object]:
        return file_task(name, verify=f"sleep 0.7; grep -q done out/{name}", attempts=1, **fields)

    good = [task(f"t{n}", needs=[f"t{n - 12}"] if n >= 12 else []) for n in range(180)]
    project = cluster.join(Project(folder, good + [task(f"bad{n}") for n in range(20)]))
    broker, nodes = cluster.broker(), [start_node(cluster, number) for number in range(6)]
    chance, faults, started = random.Random(1), Counter[str](), time.monotonic()
    run = project.start("up", Server(script).flag, **QUIET)
    while run.poll() is None:
        time.sleep(chance.uniform(3, 6))
        fault, victim = ["kill", "cut", "freeze", "broker"][faults.total() % 4], chance.randrange(len(nodes))
        faults[fault] += 1
        if fault == "kill":
            nodes[victim].kill()
            nodes[victim].wait()
            nodes[victim] = start_node(cluster, victim)
        elif fault == "cut":
            shell(f"ip link set wire{victim} down; sleep {AWAY_SECONDS}; ip link set wire{victim} up")
        elif fault == "freeze":
            nodes[victim].send_signal(signal.SIGSTOP)
            time.sleep(AWAY_SECONDS)
            nodes[victim].send_signal(signal.SIGCONT)
        else:
            broker.kill()
            time.sleep(chance.choice([1, AWAY_SECONDS]))
            broker = cluster.broker(store=f"store{faults.total()}")
    checks = project.events("checked")
    passed = {check["task"] for check in checks if check["phase"] == "landing" and check["exit_code"] == 0}
    assert run.returncode == 1 and passed == {task["id"] for task in good}
    assert all(
        ended["task"].startswith("bad") for ended in project.events("attempt_ended") if ended["ending"] == "failed"
    )
    assert_exactly_once(project, good, str(project.home))
    wait_until(lambda: not [n for n in range(len(nodes)) if processes_in(f"{cluster.folder}/n{n}/")], 30)
    losses = sum("is lost" in warning["text"] for warning in project.events("warning"))
    here = sum("node" not in check for check in checks)
    print(f"200 tasks in {time.monotonic() - started:.0f} s through {dict(faults)}; a node was lost {losses} times")
    print(f"{len(checks)} checks, {here} of them here; the 180 right tasks landed once, and none of the 20 wrong")


if __name__ == "__main__":
    if "--inside" not in sys.argv:
        private = ["unshare", "--net", "--mount", "--map-root-user"]
        os.execvp("unshare", [*private, sys.executable, "-m", "bench.nodes", sys.argv[1], "--inside"])
    make_network(16)
    with tempfile.TemporaryDirectory() as name, Cluster(Path(name), BRIDGE) as machines:
        {"scaling": scaling, "chaos": chaos}[sys.argv[1]](Path(name), machines)
