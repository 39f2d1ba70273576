"""Agents outlive the server, and nothing is lost or done twice."""

import re

from tests.support.server import alive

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
        *("started", "prompt", "asked", "answered", "turn_ended")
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
