"""Agents outlive the server, and nothing is lost or done twice."""

import json
import os
import re
import shutil
import signal
from datetime import datetime
from pathlib import Path

import psutil
import pytest

import wakeful
from tests.support.server import alive
from tests.support.waiting import until

CONTINUITY = "Server restarted · Task still running"


def steps(server, task_id):
    titles = (event["data"].get("title", "") for event in server.events(task_id, "tool_call"))
    return [int(found[1]) for title in titles if (found := re.search(r"\[\[(\d+):", title))]


def test_an_approval_is_still_answerable_after_a_kill(either):
    task_id = either.run({"permission": "make deploy"}, {"say": "Done."})
    request = either.request(task_id)
    agent = either.task(task_id)["supervision"]["agent"]
    either.restart()
    task = either.wait(task_id, lambda task: task["continuity"])
    assert (task["continuity"], task["warnings"]) == (CONTINUITY, [])
    assert task["pending"] == [request]
    assert task["supervision"]["agent"] == agent
    assert alive(agent["pid"])
    assert either.decide(request, "approve")["claimed"]
    assert either.wait(task_id, "review")["continuity"] is None
    assert either.text(task_id) == "Done."
    assert [entry["event"] for entry in either.agent_log()] == [
        *("started", "prompt", "asked", "answered", "turn_ending", "turn_ended")
    ]


def test_five_kills_in_a_burst_lose_and_double_nothing(either):
    gates = [either.gate(str(number)) for number in range(5)]
    task_id = either.run(
        *(step for gate, _ in gates for step in (gate, {"tools": 3000, "rate": 6000}))
    )
    for _, release in gates:
        before = either.wait(task_id, "working")["revision"]
        release()
        either.wait(task_id, lambda task, before=before: task["revision"] > before + 200)
        either.restart()
    either.wait(task_id, "review")
    assert steps(either, task_id) == list(range(3000)) * 5
    events = either.events(task_id)
    assert [event["revision"] for event in events] == list(range(1, len(events) + 1))
    assert len(either.agent_log("prompt")) == 1


def test_a_turn_that_ended_with_no_server_is_found_ended_once(server):
    gate, release = server.gate()
    task_id = server.run(gate, {"say": "Finished."})
    server.wait_log("waiting")
    server.kill()
    release()
    ended = server.wait_log("turn_ended")[0]
    server.start()
    task = server.wait(task_id, "review")
    assert (server.text(task_id), task["continuity"]) == ("Finished.", None)
    assert len(server.events(task_id, "turn_ended")) == len(server.agent_log("prompt")) == 1
    # It is dated when it happened, not when it was found.
    assert datetime.fromisoformat(task["since"]) < datetime.fromisoformat(
        server.get("/server")["started_at"]
    )
    assert ended["reason"] == "end_turn"


def test_a_request_raised_with_no_server_waits_for_a_person(server):
    gate, release = server.gate()
    task_id = server.run(gate, {"ask": "Which?", "options": ["a", "b"]})
    server.wait_log("waiting")
    server.stop()
    release()
    server.wait_log("asked")
    server.start()
    request = server.request(task_id, "question")
    assert not server.agent_log("answered")
    server.answer(request, "b")
    assert server.wait_log("answered")[0]["reply"]["result"]["content"] == {"choice": "b"}


def test_a_decision_made_just_before_a_kill_is_delivered_once(server):
    task_id = server.run({"permission": "ls"})
    request = server.request(task_id)
    keeper = server.signal(task_id, "keeper", signal.SIGSTOP)
    server.decide(request, "approve")
    server.restart()
    os.kill(keeper, signal.SIGCONT)
    server.wait(task_id, "review")
    assert len(server.agent_log("answered")) == 1
    assert server.get(f"/requests/{request['id']}")["delivery"] == "delivered"


def test_a_command_that_exits_with_no_server_keeps_its_output_and_status(server):
    gate = server.folder / "gate"
    line = f"echo one; until [ -e {gate} ]; do sleep 0.01; done; echo two; exit 4"
    task_id = server.run(command=["sh", "-c", line])
    until(lambda: server.events(task_id, "output"))
    server.kill()
    gate.touch()
    until(lambda: not server.processes())
    server.start()
    assert server.request(task_id, "failure")["exit_status"] == 4
    assert "".join(e["data"]["text"] for e in server.events(task_id, "output")) == "one\ntwo\n"
    until(lambda: not any((server.home / "runs").iterdir()), "the run's folder to go")


def test_queued_messages_survive_in_order_and_can_be_withdrawn(server):
    gate, release = server.gate()
    task_id = server.run(gate)
    _, second, _ = (server.send(task_id, {"say": word}) for word in "abc")
    server.restart()
    server.post(f"/tasks/{task_id}/messages/{second['id']}/withdraw")
    release()
    server.wait(task_id, "review")
    assert server.text(task_id) == "ac"
    states = [event["data"]["state"] for event in server.events(task_id, "state_changed")]
    assert states == ["working", "review"]


def test_each_later_server_adds_one_entry_to_the_history(server):
    gate, release = server.gate()
    task_id = server.run(gate)
    server.wait_log("waiting")
    assert server.task(task_id)["supervision"]["history"] == []
    for count in (1, 2):
        server.restart()
        task = server.wait(task_id, lambda t, n=count: len(t["supervision"]["history"]) == n)
    earlier, current = task["supervision"]["history"]
    assert (earlier["label"], current["label"]) == ("Earlier server", "Current server")
    assert current["started_at"] == server.get("/server")["started_at"]
    assert current["identity"]["pid"] == server.process.pid
    assert task["indicator"]["label"] == "Running"
    release()
    server.wait(task_id, "review")
    gate, _ = server.gate("second")
    server.send(task_id, gate)
    server.wait_log("waiting", 2)
    task = server.task(task_id)
    assert (task["continuity"], len(task["supervision"]["history"])) == (None, 2)


def test_a_frozen_keeper_makes_only_its_own_task_uncertain(server):
    gate, release = server.gate()
    frozen, sound = server.run(gate), server.run(gate)
    server.wait_log("waiting", 2)
    keeper = server.signal(frozen, "keeper", signal.SIGSTOP)
    server.restart()
    assert server.wait(sound, lambda task: task["continuity"])["warnings"] == []
    task = server.wait(frozen, lambda task: task["warnings"])
    assert [warning["text"] for warning in task["warnings"]] == ["Task connection is uncertain"]
    assert (task["state"], task["continuity"], task["interrupted"]) == ("working", None, None)
    os.kill(keeper, signal.SIGCONT)
    assert server.wait(frozen, lambda task: task["continuity"])["warnings"] == []
    release()
    server.wait(frozen, "review")
    assert len(server.agent_log("started")) == 2


@pytest.mark.parametrize(
    ("descriptor", "text"),
    [(0, "Messages can no longer be delivered"), (1, "Output capture stopped")],
)
def test_an_agent_that_closes_a_pipe_raises_that_warning(servers, descriptor, text):
    command = json.dumps(["sh", "-c", f"exec sleep 600 {descriptor}>&-"])
    server = servers(f"[agents.odd]\ncommand = {command}").start()
    task = server.wait(server.run(agent="odd"), lambda task: task["warnings"])
    assert [warning["text"] for warning in task["warnings"]] == [text]


def test_a_keeper_goes_on_when_its_files_are_replaced(servers, tmp_path):
    installed = tmp_path / "site" / "wakeful"
    shutil.copytree(Path(wakeful.__file__).parent, installed)
    server = servers(env={"PYTHONPATH": str(installed.parent)}).start()
    task_id = server.run({"permission": "ls"}, {"shell": "setsid sleep 600 >/dev/null 2>&1 &"})
    request = server.request(task_id)
    keeper = server.task(task_id)["supervision"]["keeper"]["pid"]
    assert str(installed) in " ".join(psutil.Process(keeper).cmdline())
    server.stop()
    shutil.rmtree(installed)
    server.start()
    server.decide(request, "approve")
    assert server.wait(task_id, "review")["supervision"]["keeper"]["pid"] == keeper
    server.post(f"/tasks/{task_id}/accept")
    until(lambda: not server.processes(), "the keeper to end all that it started")


def test_work_goes_on_across_a_restart_of_postgresql(servers, postgres):
    server = servers(database=postgres.new_database()).start()
    task_id = server.run({"tools": 3000, "rate": 3000})
    server.wait(task_id, lambda task: task["revision"] > 100)
    postgres.stop()
    try:
        assert server.http.get(f"/tasks/{task_id}").json()["code"] == "temporarily_unavailable"
    finally:
        postgres.start()
    server.wait(task_id, "review")
    assert steps(server, task_id) == list(range(3000))
