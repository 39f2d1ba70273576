"""Input past each stated limit is refused, and large input below it costs no lasting memory."""

import contextlib
import signal
import sys

import httpx
import psutil
import pytest

from tests.support.waiting import until
from wakeful.core import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory through prlimit")


def cap(pid, more_mib):
    """Past this it gets MemoryError."""
    process = psutil.Process(pid)
    most = process.memory_info().data + more_mib * limits.MIB
    process.rlimit(psutil.RLIMIT_DATA, (most, most))


@pytest.fixture
def capped(server):
    server.wait(server.run({"tools": 1000}), "review")  # Its threads exist now, with their stacks.
    cap(server.process.pid, 160)
    return server


def test_an_endless_body_is_refused(capped):
    sent = 0

    def endless():
        nonlocal sent
        while (sent := sent + 1) < 400:
            yield bytes(limits.MIB)

    with contextlib.suppress(httpx.TransportError):  # It may hang up on one who keeps sending.
        assert capped.http.post("/tasks", content=endless()).json()["code"] == "too_large"
    assert capped.get("/tasks")["items"]


def test_an_endless_line_costs_the_keeper_no_more_than_its_limit(capped):
    gate, release = capped.gate()
    task_id = capped.run(gate, {"shell": "head -c 500000000 /dev/zero"})
    capped.wait_log("waiting")
    cap(capped.task(task_id)["supervision"]["keeper"]["pid"], 100)
    release()
    capped.wait(task_id, "review", 90)
    assert "left out" in capped.events(task_id, "notice")[0]["data"]["text"]


def test_counts_and_sizes_past_their_limits_are_refused(capped):
    def refusal(path, **body):
        return capped.http.post(path, json=body).json()["detail"]

    new = {"agent": "scripted", "prompt": "x", "cwd": "/", "start": False}
    parent = capped.run(start=False)
    for _ in range(limits.QUEUED_MESSAGES - 1):
        capped.send(parent)
    assert "100 messages" in refusal(f"/tasks/{parent}/messages", text="x")
    for _ in range(limits.SUBTASK_DEPTH):
        parent = capped.run(parent=parent, start=False)
    assert "16 deep" in refusal("/tasks", **new, parent=parent)
    past = {"title": "x" * 201, "attempts": 11, "budget": 1_000_001, "timeout": limits.SECONDS + 1}
    for field, value in past.items():
        assert field in refusal("/tasks", **new, **{field: value})


def test_artifacts_past_their_limits_are_refused(capped):
    call = '{"jsonrpc": "2.0", "id": 999, "method": "_wakeful/artifact", "params": {"name": "big", '
    large = (
        f"""printf '{call}"text": "'; head -c {limits.ARTIFACT_BYTES + 1} /dev/zero | tr '\\0' x"""
    )
    small = [{"name": str(number), "text": ""} for number in range(limits.ARTIFACTS + 1)]
    steps = [{"call": "_wakeful/artifact", "params": params, "wait": False} for params in small]
    task_id = capped.run({"shell": f"""{large}; echo '"}}}}'"""}, *steps)
    replies = [entry["reply"] for entry in capped.wait_log("answered", len(small) + 1)]
    assert [reply["error"]["message"] for reply in replies if "error" in reply] == [
        "An artifact can have 16 MiB",
        "A task can have 200 artifacts",
    ]
    assert len(capped.task(task_id)["artifacts"]) == limits.ARTIFACTS


def test_a_long_task_is_recorded_and_read_in_bounded_memory(capped):
    process = psutil.Process(capped.process.pid)
    before = process.memory_info().rss
    task_id = capped.run({"tools": 400_000})
    last = capped.wait(task_id, "review", 100)["revision"]
    assert process.memory_info().rss - before < 40 * limits.MIB
    tail = capped.get(f"/tasks/{task_id}/events", before=last + 1, limit=500)["items"]
    assert [event["revision"] for event in tail] == list(range(last - 499, last + 1))
    assert capped.get(f"/tasks/{task_id}/summary")["tool_calls"] == 400_000


@pytest.mark.timeout(300)
def test_with_500_runs_to_check_one_frozen_keeper_holds_up_only_its_task(servers):
    server = servers("max_running = 500").start()
    frozen, *_ = (server.run(command=["sleep", "900"]) for _ in range(500))

    def having(field):
        return [task["id"] for task in server.get("/tasks", limit=500)["items"] if field(task)]

    until(lambda: len(having(lambda task: task["supervision"]["keeper"])) == 500, seconds=200)
    server.signal(frozen, "keeper", signal.SIGSTOP)
    server.restart()
    until(lambda: len(having(lambda task: task["continuity"])) == 499, seconds=60)
    until(lambda: having(lambda task: task["warnings"]) == [frozen])
