"""The five built-in agents themselves, against the fake model."""

import json

import pytest

from tests.real_agents.offline import NAMES
from tests.support.server import alive
from tests.support.waiting import until

pytestmark = [pytest.mark.real_agents, pytest.mark.timeout(400)]
SLOW = 120


def prompt(*steps, words=""):
    return f"{words} FAKE_SCRIPT {json.dumps(steps)}"


def shell(name, line):
    escalate = {"sandbox_permissions": "require_escalated", "justification": "Scripted"}
    return {"shell": line} | ({"args": escalate} if name == "codex" else {})


def tool(name, which, arguments):
    if name != "qwen":
        return [{"tool": which, "args": arguments}]
    hidden = f"mcp__wakeful__{which}"  # Qwen has its model look a tool up, then call it by name.
    return [
        {"tool": "tool_search", "args": {"query": f"select:{hidden}"}},
        {"tool": "tool_call", "args": {"name": hidden, "arguments": arguments}},
    ]


def pending(server, task_id):
    task = server.wait(task_id, lambda task: task["pending"] or task["state"] == "review", SLOW)
    assert task["pending"], server.events(task_id)[-6:]
    return task["pending"][0]


@pytest.mark.parametrize("name", NAMES)
def test_it_asks_survives_a_kill_and_is_restored_after_a_power_cut(with_agent, name, tmp_path):
    server = with_agent(name)
    first = prompt(shell(name, "echo one >> made"), {"say": "First done."}, words="Remember heron.")
    task_id = server.run(agent=name, prompt=first)
    request = pending(server, task_id)
    assert "echo one >> made" in json.dumps(request["display"]), request
    agent = server.task(task_id)["supervision"]["agent"]

    server.restart()
    assert server.wait(task_id, lambda task: task["continuity"])["pending"] == [request]
    assert not (server.work / "made").exists()
    server.decide(request, "approve")
    task = server.wait(task_id, "review", SLOW)
    assert (task["supervision"]["agent"], alive(agent["pid"])) == (agent, True)
    assert (server.work / "made").read_text() == "one\n"
    assert (task["cost"] is not None) == (name in ("claude", "opencode"))

    server.post(f"/tasks/{task_id}/messages", text=prompt({"say": "Never said.", "delay": 300}))
    until(lambda: "Never said." in (tmp_path / "model.jsonl").read_text(), "the model's call", SLOW)
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume")
    back = server.wait(task_id, lambda task: not task["interrupted"] or task["pending"], SLOW)
    assert (back["pending"], back["settings"]["mode"]) == ([], task["settings"]["mode"])

    (tmp_path / "model.jsonl").write_text("")
    last = prompt(shell(name, "echo two >> made"), {"say": "Last done."})
    server.post(f"/tasks/{task_id}/messages", text=last)
    server.decide(pending(server, task_id), "deny")
    server.wait(task_id, lambda task: task["state"] != "working", SLOW)
    assert (server.work / "made").read_text() == "one\n"
    assert "Remember heron." in (tmp_path / "model.jsonl").read_text()
    assert server.text(task_id).count("First done.") == 1
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    until(lambda: not server.processes())


@pytest.mark.parametrize("name", NAMES)
def test_it_asks_questions_and_uses_wakefuls_tools(with_agent, name, tmp_path):
    server = with_agent(name)
    asking = {"question": "Which colour?", "options": ["teal", "ochre"]}
    own_way = [{"ask": asking}] if name in ("claude", "codex", "qwen") else []
    report = {"name": "a.md", "content": "# A", "final": True}
    steps = [*own_way, *tool(name, "ask_the_user", asking), *tool(name, "publish_artifact", report)]
    task_id = server.run(agent=name, prompt=prompt(*steps, {"say": "Done."}))
    seen = []
    while (task := server.wait(task_id, lambda task: task["state"] != "working", SLOW))["pending"]:
        request = task["pending"][0]
        if request["kind"] == "approval":
            assert name in ("gemini", "qwen"), request
            server.decide(request, "approve")
        else:
            seen.append(request["questions"][0]["prompt"])
            server.answer(request, "ochre")
    assert seen == ["Which colour?"] * (len(own_way) + 1)
    assert (task["state"], [a["name"] for a in task["artifacts"]]) == ("review", ["a.md"]), task
    assert "The user answered: ochre" in (tmp_path / "model.jsonl").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_with_no_credentials_it_says_how_to_sign_in(with_agent, name):
    server = with_agent(name, signed_in=False)
    failure = pending(server, server.run(agent=name, prompt="Hello"))
    assert (failure["category"], len(failure["tried"])) == ("sign_in", 1), failure
    assert f"`{name}" in failure["reason"]


@pytest.mark.parametrize("name", NAMES)
def test_a_models_error_is_never_taken_for_success(with_agent, name):
    server = with_agent(name)
    task_id = server.run(agent=name, prompt=prompt({"status": 400}), attempts=1)
    failure = pending(server, task_id)
    assert (failure["category"], server.task(task_id)["state"]) == ("unknown", "failed"), failure
    assert "scripted failure 400" in failure["reason"]


def test_codexs_rate_limit_which_looks_like_success_is_retried(with_agent):
    server = with_agent("codex")
    task_id = server.run(agent="codex", prompt=prompt({"status": 429, "times": 1, "say": "Back."}))
    server.wait(task_id, "review", SLOW)
    assert (
        server.events(task_id, "attempt_failed")[0]["data"]["retry"]["fault"]["category"]
        == "transient"
    )
    assert server.text(task_id).endswith("Back.")


def test_a_mode_can_be_chosen_and_an_unknown_one_lists_the_choices(with_agent):
    server = with_agent("claude")
    write = {"write": {"path": str(server.work / "note"), "content": "Hi"}}
    loose = server.run(
        agent="claude", mode="acceptEdits", model="haiku", prompt=prompt(write, {"say": "."})
    )
    task = server.wait(loose, "review", SLOW)
    assert (task["settings"]["mode"], task["settings"]["model"]) == ("acceptEdits", "haiku")
    assert server.get(f"/tasks/{loose}/summary")["files"] == [str(server.work / "note")]
    failure = pending(server, server.run(agent="claude", mode="yolo", prompt="Hi"))
    assert "acceptEdits" in failure["reason"]
