"""The server's speed and weight, with durability and auth on. Linux only.

    python -m benchmarks.server [--runs 3] [--postgres] [--kandev FOLDER] [NAME...]

Each measurement gets a new server and home. Figures are medians of the runs.
"""

import argparse
import contextlib
import statistics
import tempfile
import time

from benchmarks import measure
from benchmarks.measure import percentile, stamps, timed
from benchmarks.subjects import Kandev, Wakeful
from tests.support.postgres import Postgres


def started(subject, *steps):
    """A task that is being watched, and whose agent has only now been let go."""
    gate, release = subject.server.gate(f"gate-{time.time_ns()}")
    waiting = len(subject.server.agent_log("waiting"))
    task_id = subject.create(gate, *steps)
    parts = subject.watch(task_id)
    subject.server.wait_log("waiting", waiting + 1)
    release()
    return task_id, parts


def silent(subject, count):
    waiting = len(subject.server.agent_log("sleeping"))
    task_ids = [subject.create({"say": "Thinking."}, {"sleep": 3600}) for _ in range(count)]
    subject.server.wait_log("sleeping", waiting + count, 120)
    return task_ids


def throughput(subject):
    seen = stamps(started(subject, {"tools": subject.burst})[1], subject.burst)
    return {
        "Tool calls recorded and streamed, a second": len(seen) * 1e9 / (seen[-1][1] - seen[0][0])
    }


def latency(subject):
    seen = stamps(started(subject, {"tools": 500, "rate": 50})[1], 500)
    times = [(arrived - written) / 1e6 for written, arrived in seen]
    return {f"Tool call to client, p{p} ms": percentile(times, p) for p in (50, 99)}


def _approval_times(subject, count, pause, meanwhile=lambda: None):
    before = len(subject.server.agent_log("answered"))
    task_id, parts = started(subject, *[{"permission": "ls"}] * count)
    meanwhile()
    sent = []
    for approve in subject.approvals(task_id, parts):
        time.sleep(pause)
        sent.append(time.time_ns())
        approve()
        if len(sent) == count:
            break
    got = subject.server.wait_log("answered", before + count)[before:]
    return [(entry["ns"] - began) / 1e6 for began, entry in zip(sent, got, strict=True)]


def approval(subject):
    """Processors that have gone idle take time to wake, so the pause before it matters."""
    return {
        f"Approval to agent, {when}, p50 ms": percentile(_approval_times(subject, 100, pause), 50)
        for when, pause in [("at once", 0), ("after 20 ms", 0.02)]
    }


def flood(subject):
    def ten_agents():
        for _ in range(10):
            started(subject, {"tools": 10**8, "rate": 8000})

    times = _approval_times(subject, 200 if subject.burst > 2000 else 20, 0.02, ten_agents)
    return {"Approval while ten agents flood, p99 ms": percentile(times, 99)}


def first_output(subject):
    def once():
        stamps(subject.watch(subject.create({"tools": 3, "rate": 1}, {"sleep": 60})), 1)

    return {"Create to first output, ms": statistics.median(timed(once, 5))}


def restart(subject):
    """From the start of a new server until output written since then reaches a client."""
    task_ids = silent(subject, 29)
    task_id, parts = started(subject, {"tools": 10**6, "rate": 20})
    stamps(parts, 1)
    subject.kill()
    began = time.time_ns()
    subject.start([*task_ids, task_id])
    for part in subject.watch(task_id):
        if any(int(written) > began for _, written in measure.STAMP.findall(part)):
            break
    return {"Restart to back at work, with 30 live tasks, s": (time.time_ns() - began) / 1e9}


def weight(subject):
    time.sleep(3)
    figures = {"Memory at rest, MiB": (rest := measure.memory(subject.processes()))}
    silent(subject, 10)
    figures["Memory with 10 tasks, MiB"] = ten = measure.memory(subject.processes())
    figures["Memory a task, MiB"] = (ten - rest) / 10
    return figures


def cpu(subject):
    count = 100 if isinstance(subject, Wakeful) else 10
    silent(subject, count)
    time.sleep(5)
    return {
        "CPU with silent tasks (wakeful 100, Kandev 10), %": measure.cpu_percent(
            subject.processes(), 20
        )
    }


def disk(subject):
    gate, release = subject.server.gate()
    parts = started(subject, gate, {"tools": 2000}, {"sleep": 60})[1]
    before = measure.written(processes := subject.processes())
    release()
    stamps(parts, 2000)
    time.sleep(2)
    return {"Disk written for 2,000 tool calls, MiB": measure.written(processes) - before}


def listing(subject):
    for _ in range(subject.stored):
        subject.store_task()
    name = "A page of 50 tasks (wakeful among 100,000, Kandev 1,000), ms"
    return {name: statistics.median(timed(subject.list_tasks, 200))}


def command_line(subject):
    if not isinstance(subject, Wakeful):
        return {}
    for _ in range(50):
        subject.store_task()
    times = {
        verb: timed(lambda v=verb: subject.server.cli(v, check=True), 10)
        for verb in ("--help", "ls")
    }
    return {f"`wakeful {verb}`, ms": statistics.median(each) for verb, each in times.items()}


ALL = [
    throughput,
    latency,
    approval,
    flood,
    first_output,
    restart,
    weight,
    cpu,
    disk,
    listing,
    command_line,
]


def main(description, measurements, runs):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=" ".join(each.__name__ for each in measurements))
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument("--kandev", help="the folder of its npm runtime package, to run beside")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        postgres = options.postgres and stack.enter_context(contextlib.closing(Postgres()))
        makers = [lambda folder: Wakeful(folder, postgres and postgres.new_database())]
        makers += [lambda folder: Kandev(folder, options.kandev)] * bool(options.kandev)
        for each in measurements:
            if each.__name__ in options.names or not options.names:
                report(each, makers, 1 if each in (listing, cpu) else options.runs)


def report(measurement, makers, runs):
    figures = {}
    for make in makers * runs:
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(make(folder)) as subject:
            for name, value in measurement(subject).items():
                figures.setdefault(name, {}).setdefault(subject.name, []).append(value)
    for name, values in figures.items():
        shown = (f"{who} {statistics.median(each):,.2f}" for who, each in values.items())
        print(f"{name}: {'; '.join(shown)}", flush=True)


if __name__ == "__main__":
    main(__doc__, ALL, runs=3)
