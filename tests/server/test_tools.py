"""wakeful's tools for coding agents, as the official MCP client sees them."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.server import script
from tests.support.waiting import until

CLIENT = Path(__file__).parents[1] / "support/mcp_user.py"
ASK = ["ask_the_user", {"question": "Which colour?", "options": ["red", "blue"]}]


def using(server, *calls):
    """A step in which the agent makes these calls, and a function that gives their results."""
    plan = server.work / "calls.json"
    plan.write_text(json.dumps(calls))
    results = server.work / "results.json"
    step = {"shell": f"{sys.executable} {CLIENT} {server.logs} {plan} {results}"}
    return step, lambda: json.loads(until(lambda: results.exists() and results.read_text()))


def test_an_agent_asks_publishes_and_delegates(server):
    step, results = using(
        server,
        ASK,
        ["publish_artifact", {"name": "plan.md", "content": "# Plan"}],
        ["start_subtask", {"prompt": script({"say": "42"}), "budget": 1}],
        ["await_subtask", "LAST"],
        ["publish_artifact", {"name": "a/b", "content": ""}],
        ["ask_the_user", {}],
    )
    task_id = server.run(step)
    server.answer(server.request(task_id, "question"), "blue")
    tools, answer, _, _, outcome, bad_name, no_question = results()
    assert tools == ["ask_the_user", "publish_artifact", "start_subtask", "await_subtask"]
    assert answer == "The user answered: blue"
    assert json.loads(outcome)["result"] == "42"
    assert bad_name == "error: 'a/b' is not a plain file name"
    assert no_question.startswith("error:") and "question" in no_question
    assert server.wait(task_id, "review")["artifacts"][0]["label"] == "Draft"


def test_a_call_made_with_no_server_is_answered_afterwards(server):
    step, results = using(server, ["WAIT", str(server.work / "go")], ASK)
    task_id = server.run(step)
    until((server.work / "go.waiting").exists)
    server.kill()
    (server.work / "go").touch()
    journal = server.home / "runs" / f"{task_id}-1/journal/0"
    until(lambda: b"Which colour?" in journal.read_bytes())
    server.answer(server.start().request(task_id, "question"), "red")
    assert results()[-1] == "The user answered: red"


@pytest.mark.parametrize("who", ["the agent", "wakeful"])
def test_a_slow_answer_comes_once_as_the_next_message(servers, who):
    server = servers()
    if who == "wakeful":
        hurry = "from wakeful.drivers.acp import mcp; mcp.PATIENCE /= 200"
        server.command[1:] = ["-c", f"{hurry}; from wakeful.cli import main; main()"]
    step, results = using(server, [*ASK, 0.5] if who == "the agent" else ASK)
    task_id = server.start().run(step)
    assert results()[-1].startswith(
        "gave up" if who == "the agent" else "The user has not answered"
    )
    until(lambda: server.events(task_id, "turn_ended"))
    request = server.request(task_id, "question")
    assert server.answer(request, "blue")["request"]["delivery"] == "as_message"
    server.wait(task_id, "review")
    _, message = server.agent_log("prompt")
    assert message["text"] == "You asked: Which colour?\nMy answer: blue"
