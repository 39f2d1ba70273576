"""The server at sizes well past daily use. Linux only.

python -m benchmarks.scale [--postgres] [NAME...]
"""

import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import measure
from benchmarks.measure import percentile, stamps, timed
from benchmarks.server import main, silent, started
from tests.support.server import script
from tests.support.waiting import until


def resident(subject, field="VmRSS"):
    """The server's own memory in MiB: now, or with VmHWM at its peak."""
    with open(f"/proc/{subject.server.process.pid}/status") as status:
        return int(status.read().split(f"{field}:")[1].split()[0]) / 1024


def live_tasks(subject):
    """500 of them, one with a frozen keeper."""
    task_ids = [task_id for _ in range(20) for task_id in silent(subject, 25)]
    figures = {"500 live tasks: memory, MiB": measure.memory(subject.processes())}
    subject.server.signal(task_ids[0], "keeper", signal.SIGSTOP)
    subject.server.kill()
    began = time.perf_counter()
    subject.server.start()
    subject.http = subject.connect()
    subject.list_tasks()
    figures["500 live tasks: restart to first reply, s"] = time.perf_counter() - began

    def seen(words):
        return subject.http.raw("GET", "/tasks?limit=500").count(words)

    until(lambda: seen(b"Server restarted") == 499)
    figures["500 live tasks: restart to 499 attached, s"] = time.perf_counter() - began
    until(lambda: seen(b"connection_uncertain") == 1)
    return figures


def watchers(subject):
    gate, release = subject.server.gate()
    task_id = subject.create(gate, {"tools": 200, "rate": 20})
    streams = [subject.watch(task_id) for _ in range(200)]
    with ThreadPoolExecutor(200) as pool:
        reading = [pool.submit(stamps, stream, 200) for stream in streams]
        release()
        times = [(arrived - at) / 1e6 for each in reading for at, arrived in each.result()]
    return {
        f"200 watching clients: tool call to client, p{p} ms": percentile(times, p)
        for p in (50, 99)
    }


def long_task(subject):
    figures, task_id = {}, subject.create()
    path, done = f"/tasks/{task_id}", 0
    for total in (100_000, 10_000_000):
        began = time.perf_counter()
        subject.server.send(task_id, {"tools": total - done})
        subject.server.wait(
            task_id, lambda t, n=total: t["revision"] > n and t["state"] == "review", 900
        )
        name, rate, done = (
            f"{total:,} events",
            (total - done) / (time.perf_counter() - began),
            total,
        )
        figures[f"{name}: recorded a second"] = rate
        subject.http = subject.connect()  # The server closes one that has been idle so long.
        for what, query in [
            ("the last 500", "before=99999999"),
            ("500 from the middle", f"after={total // 2}"),
        ]:
            times = timed(
                lambda q=query: subject.http.raw("GET", f"{path}/events?{q}&limit=500"), 20
            )
            figures[f"{name}: {what}, ms"] = statistics.median(times)
        figures[f"{name}: summary, ms"] = timed(
            lambda: subject.http.raw("GET", f"{path}/summary"), 1
        )[0]
        figures[f"{name}: the server's peak memory, MiB"] = resident(subject, "VmHWM")
    return figures


def outage(subject):
    """An agent writes a gigabyte of tool calls while there is no server."""
    gate, release = subject.server.gate()
    task_id = subject.create(gate, {"tools": 4_800_000})
    subject.server.wait_log("waiting")
    subject.server.kill()
    release()
    subject.server.wait_log("turn_ended", seconds=900)
    journal = sum(path.stat().st_size for path in subject.server.home.glob("runs/*/journal/*"))
    began = time.perf_counter()
    subject.server.start()
    assert subject.server.wait(task_id, "review", 900)["revision"] > 4_800_000
    return {
        "An outage: journal, GB": journal / 1e9,
        "An outage: time to catch up, s": time.perf_counter() - began,
        "An outage: the server's peak memory, MiB": resident(subject, "VmHWM"),
    }


def soak(subject):
    """Twenty minutes of short tasks that are watched, approved and accepted, beside a long one."""
    started(subject, {"tools": 10**8, "rate": 50})
    figures, began, count, server = {}, time.monotonic(), 0, subject.server
    for minute in (2, 5, 10, 15, 20):
        while time.monotonic() - began < minute * 60:
            task_id = server.run(
                prompt=script({"tools": 200}, {"permission": "ls"}, {"cost": 0.01})
            )
            with server.http.stream("GET", f"/tasks/{task_id}/stream"):
                server.decide(server.request(task_id), "approve")
                server.wait(task_id, "review")
            server.post(f"/tasks/{task_id}/accept")
            count += 1
            time.sleep(0.3)
        figures[f"Soak: the server's memory after {minute} min, MiB"] = resident(subject)
    files = psutil.Process(server.process.pid).num_fds()
    return figures | {"Soak: tasks": count, "Soak: open files at the end": files}


if __name__ == "__main__":
    main(__doc__, [live_tasks, watchers, long_task, outage, soak], runs=1)
