"""The SDK's calls through a real server."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.waiting import until
from wakeful.sdk.effects import HAPPENED

EXAMPLES = Path(__file__).parents[2] / "examples"
CONFIG = f"""
[agents.mine]
command = {json.dumps([sys.executable, str(Path(__file__).with_name("agent.py"))])}
[agents.minimal]
command = {json.dumps([sys.executable, str(EXAMPLES / "minimal.py")])}
"""


@pytest.fixture
def server(servers):
    return servers(CONFIG).start()


def calls(server):
    path = server.work / "calls"
    return path.read_text().split() if path.exists() else []


def effects(server, task_id):
    listed = server.get(f"/tasks/{task_id}/summary")["effects"]
    return [(effect["title"], effect["outcome"], effect["compensation"]) for effect in listed]


def cut_power_and_continue(server, task_id):
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})


def begin_sending(server):
    task_id = server.run(agent="mine", prompt="send")
    server.decide(server.request(task_id), "approve")
    until(lambda: calls(server))
    return task_id


def test_the_minimal_example_outlives_the_server(server):
    task_id = server.run(agent="minimal", prompt="Review")
    question = server.request(task_id)
    assert server.task(task_id)["next_action"] == "Choose which incident to review"
    server.restart().answer(question, "INC-2")
    approval = server.request(task_id, "approval")
    assert approval["headline"] == "Review the proposed export"
    assert [line["label"] for line in approval["display"]] == [
        *("Operation", "Destination", "text", "Effect")
    ]
    server.decide(approval, "approve")
    task = server.wait(task_id, "review")
    [exported] = (server.work / "exports").iterdir()
    assert exported.read_text() == approval["proposal"]["fields"]["text"]
    assert (task["cost"], task["artifacts"][0]["label"]) == (0.02, "Final")
    assert effects(server, task_id) == [("Export the report", "done", None)]
    titles = [event["data"].get("title") for event in server.events(task_id, "tool_call")]
    assert list(filter(None, titles)) == ["write the report", "Export the report"]


def test_answers_arrive_live_or_after_their_asker_is_lost_and_money_counts_once(server):
    task_id = server.run(agent="mine", prompt="questions")
    first = server.request(task_id)
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.respond(first, answers={"choice": {"options": ["1", "3"]}}).raise_for_status()
    second = server.request(task_id)
    assert (second["headline"], second["questions"][0]["detail"]) == ("Why?", "In a word")
    assert server.task(task_id)["progress"] == {"done": 1, "total": 2, "label": "Asking"}
    server.respond(second, answers={"choice": {"text": "Taste"}}).raise_for_status()
    server.wait(task_id, "review")
    assert server.text(task_id) == "['red', 'blue'] Taste"

    server.post(f"/tasks/{task_id}/messages", text="money")
    task = server.wait(task_id, lambda task: task["artifacts"] and task["state"] == "review")
    assert (task["cost"], server.events(task_id, "notice")) == (0.2, [])
    assert server.http.get(f"/tasks/{task_id}/artifacts/dot.png").content == b"\x89PNG\x00"


def test_a_spent_step_fails_the_task_and_a_retry_redoes_only_that_step(server):
    task_id = server.run(agent="mine", prompt="flaky")
    [failure] = server.wait(task_id, "failed")["pending"]
    assert failure["headline"] == "The step “read the input” did not work"
    assert (len(failure["tried"]), failure["actions"]) == (2, ["retry", "cancel"])
    (server.work / "input").write_text("Here it is")
    server.decide(failure, "retry")
    server.wait(task_id, "review")
    assert (server.text(task_id), calls(server)) == ("Here it is", ["before"])
    assert server.get(f"/requests/{failure['id']}")["verdict"].endswith("on the first retry")


def test_after_a_power_cut_in_mid_effect_the_person_is_asked(server):
    task_id = begin_sending(server)
    until(lambda: effects(server, task_id))
    cut_power_and_continue(server, task_id)
    question = server.request(task_id, "question")
    assert effects(server, task_id) == [("Send", "unknown", "Recall it")]
    assert calls(server)[0] in question["questions"][0]["detail"]
    server.answer(question, HAPPENED)
    server.wait(task_id, "review")
    assert (len(calls(server)), effects(server, task_id)) == (1, [("Send", "done", "Recall it")])


@pytest.mark.parametrize("outcome", ["done", "unknown"])
def test_a_cancel_in_mid_effect_reports_the_actual_outcome(server, outcome):
    task_id = begin_sending(server)
    server.post(f"/tasks/{task_id}/cancel")
    if outcome == "done":
        (server.work / "release").touch()
    server.wait(task_id, "canceled")
    assert effects(server, task_id) == [("Send", outcome, "Recall it")]


def test_an_effect_that_differs_in_a_replay_needs_a_new_approval_which_warns(server):
    task_id = server.run(agent="mine", prompt="stamped")
    server.decide(server.request(task_id), "approve")
    question = server.request(task_id, "question")
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.answer(question, "Yes")
    approval = server.request(task_id, "approval")
    assert "already started with other details" in approval["proposal"]["description"]
    assert len(calls(server)) == 1
