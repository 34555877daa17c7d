"""What the orchestrator costs beside the model: `python3 -m bench.cost [NAME...]`."""

import random
import statistics
import sys
import tempfile

from support.project import BINARY, Project, file_task
from support.scripted import Server

from bench.meter import measure


def up(tasks, servers, *flags, **graph):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, tasks, **graph)
        cost = measure(project, BINARY, "up", *(server.flag for server in servers), *flags)
        assert len(project.landed()) == len(tasks)
        return cost


def makespan():
    for seed in range(12):
        chance, depth, tasks = random.Random(seed), {}, []
        for number in range(60):
            needs = chance.sample(list(depth), min(number, chance.choice([0, 0, 1, 2])))
            depth[f"t{number}"] = 1 + max((depth[need] for need in needs), default=0)
            tasks.append(file_task(f"t{number}", needs=needs))
        chance.shuffle(tasks)
        seconds = up(tasks, [Server(slots=4, seconds=1), Server(slots=4, seconds=1)]).seconds
        bound = 2 * max(8, *depth.values())
        print(f"60 tasks of 2 s on 8 slots, longest chain {max(depth.values())}: {seconds / bound:.3f} x the bound")


def uneven():
    tasks = [file_task(f"t{number}") for number in range(17)]
    seconds = up(tasks, [Server(slots=1, seconds=0.25), Server(slots=1, seconds=1)]).seconds
    print(f"17 tasks on a server of 0.5 s a task and one of 2 s: {seconds:.2f} s; 7 s is the best possible")


def batches():
    seconds = up([file_task(f"t{number}") for number in range(20)], [Server()], check="sleep 5").seconds
    print(f"20 tasks with a check of 5 s: {seconds:.1f} s")


def growth():
    def cpu_per_task(count):
        return up([file_task(f"t{number}") for number in range(count)], [Server()]).cpu / count

    # One run of 100 is too short to be steady, so both sides do 1,000 tasks.
    few = statistics.mean(cpu_per_task(100) for _ in range(10))
    many = cpu_per_task(1000)
    print(f"CPU per task: {few * 1000:.0f} ms of 100, {many * 1000:.0f} ms of 1,000: {many / few:.2f} x")


def chore():
    def cpu(tasks):
        with tempfile.TemporaryDirectory() as folder:
            return measure(Project(folder, tasks), BINARY, "up").cpu

    def make(name):
        return {"title": "Make it", "run": f"touch {name}", "files": [name], "verify": f"test -f {name}"}

    names = [f"f{number}" for number in range(1000)]
    items, tasks = cpu([{"id": "c", "each": names, **make("{item}")}]), cpu([{"id": n, **make(n)} for n in names])
    print(f"CPU for 1,000 items: {items:.1f} s; for 1,000 tasks: {tasks:.1f} s")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (makespan, uneven, batches, growth, chore)}
    if not set(sys.argv[1:]) <= set(cases):
        sys.exit(f"{__doc__}\nThe names: {', '.join(cases)}")
    for name in sys.argv[1:] or cases:
        cases[name]()
