"""The Python client, the command line and the SDK, on small and large inputs.

python -m benchmarks.interfaces [--postgres] [NAME...]
"""

import json
import statistics
import sys
from collections import deque

from benchmarks.measure import timed
from benchmarks.server import main
from wakeful.client import Client
from wakeful.core.shapes import NewTask

SIZES = (100, 100_000)
AGENT = """
import json, time
from wakeful.sdk import serve

async def work(task, prompt):
    count, took = int(prompt), {}
    calls = {
        "say": lambda n: task.say(f"Line {n}"),
        "step": lambda n: task.step("Square", pow, n, 2),
        "charge": lambda n: task.charge(f"call-{n}", usd="0.001"),
        "artifact": lambda n: task.artifact("a.txt", f"Version {n}"),
    }
    for name, call in calls.items():
        began = time.perf_counter()
        for number in range(count):
            await call(number)
        took[name] = (time.perf_counter() - began) * 1000 / count
    await task.artifact("times.json", json.dumps(took))

serve(work)
"""


def finished(subject, calls):
    task_id = subject.create({"tools": calls}, {"say": "Done."})
    subject.server.wait(task_id, "review", 120)
    return task_id


def median(action, runs=3):
    return statistics.median(timed(action, runs))


def client(subject):
    api, figures = Client(home=subject.server.home), {}
    for size in SIZES:
        task = finished(subject, size)
        calls = {
            "task": lambda task=task: api.task(task),
            "summary": lambda task=task: api.summary(task),
            "history": lambda task=task: deque(api.history(task), 1),
            "export": lambda task=task: api.export(task),
        }
        figures |= {f"Client, {size:,} events: {n}, ms": median(call) for n, call in calls.items()}
    for size in (100, 1_000_000):
        new = NewTask(cwd="/", agent="scripted", prompt="word " * (size // 5), start=False)
        figures[f"Client, a prompt of {size:,}: create, ms"] = median(lambda n=new: api.create(n))
    return figures


def command_line(subject):
    figures = {}
    for size in SIZES:
        task = finished(subject, size)
        for verb in (["show", task], ["logs", task], ["logs", "--json", task], ["export", task]):
            name = f"Command line, {size:,} events: {' '.join(verb[:-1])}, ms"
            figures[name] = median(lambda verb=verb: subject.server.cli(*verb, check=True))
    return figures


def sdk(subject):
    server, figures = subject.server, {}
    server.configure(f"[agents.sdk]\ncommand = {json.dumps([sys.executable, '-c', AGENT])}")
    for count in (20, 2000):
        task = server.wait(server.run(agent="sdk", prompt=str(count)), "review", 300)
        took = server.get(f"/tasks/{task['id']}/artifacts/times.json")
        figures |= {f"SDK, {count:,} calls: each {name}, ms": ms for name, ms in took.items()}
    return figures


if __name__ == "__main__":
    main(__doc__, [client, command_line, sdk], runs=1)
