"""Failures say what did not work, why, and what was tried; retries happen only where safe."""

import json
import time

from tests.support.waiting import until


def error(message, code=-32603):
    return {"error": {"code": code, "message": message}}


def standing(server, *steps):
    """What the agent does when it is asked to continue."""
    (server.logs / "script.json").write_text(json.dumps(steps))


def test_a_fatal_line_and_its_exit_status_are_shown_every_time(shared):
    ids = [shared.run({"exit": 3, "stderr": f"fatal: number {n}"}) for n in range(8)]
    for number, task_id in enumerate(ids):
        (failure,) = shared.wait(task_id, "failed")["pending"]
        assert (failure["exit_status"], failure["stderr"]) == (3, f"fatal: number {number}")
        assert (failure["category"], failure["actions"]) == ("crash", ["retry", "cancel"])
        assert len(failure["tried"]) == 1
        assert not shared.task(task_id)["warnings"]


def test_a_retry_is_resolved_only_when_it_works(either):
    task_id = either.run({"exit": 1})
    standing(either, {"exit": 2})
    first = either.request(task_id)
    assert either.decide(first, "retry")["request"]["state"] == "retrying"
    second = either.request(task_id)
    assert (second["series"], second["round"]) == (first["id"], 2)
    assert [attempt["number"] for attempt in second["tried"]] == [1, 2]
    assert either.decide(first, "retry")["claimed"] is False
    gate, release = either.gate()
    standing(either, gate)
    either.decide(second, "retry")
    either.wait_log("waiting")
    assert either.get(f"/requests/{second['id']}")["state"] == "retrying"
    release()
    either.wait(task_id, "review")
    assert either.get(f"/requests/{second['id']}")["verdict"].endswith(", on the second retry")
    assert ["SCRIPT" in e["text"] for e in either.agent_log("prompt")] == [True, False, False]


def test_giving_up_leaves_the_task_failed(shared):
    task_id = shared.run({"exit": 1})
    assert shared.decide(shared.request(task_id), "cancel")["request"]["state"] == "given_up"
    task = shared.post(f"/tasks/{task_id}/cancel")
    assert (task["state"], task["pending"]) == ("failed", [])
    assert "nothing changed" in task["note"]


def test_a_transient_error_continues_the_conversation_within_its_budget(server):
    standing(server, error("529 overloaded"))
    task_id = server.run(error("529 overloaded"))
    assert server.wait(task_id, lambda task: task["retry_at"])["state"] == "working"
    server.restart()
    (failure,) = server.wait(task_id, "failed")["pending"]
    assert failure["category"] == "transient"
    assert [attempt["delay"] for attempt in failure["tried"]] == [0, 1, 4]
    assert ["SCRIPT" in e["text"] for e in server.agent_log("prompt")] == [True, False, False]


def test_a_launch_that_fails_before_the_prompt_is_retried(servers):
    server = servers('[agents.broken]\ncommand = ["sh", "-c", "echo no key >&2; exit 9"]').start()
    (failure,) = server.wait(server.run(agent="broken", attempts=2), "failed")["pending"]
    assert (failure["stderr"], len(failure["tried"])) == ("no key", 2)


def test_an_agent_that_never_gets_ready_fails(servers):
    server = servers('start_timeout = "0.2s"\n[agents.mute]\ncommand = ["sleep", "600"]').start()
    task_id = server.run(agent="mute", attempts=1)
    assert server.request(task_id)["code"] == "start_timeout"
    until(lambda: not server.processes())


def test_a_folder_that_has_gone_is_a_failure_that_names_it(shared):
    (folder := shared.work / "soon-gone").mkdir()
    task_id = shared.run(cwd=str(folder), start=False, attempts=1)
    folder.rmdir()
    shared.post(f"/tasks/{task_id}/start")
    failure = shared.request(task_id)
    assert str(folder) in failure["reason"]
    folder.mkdir()
    shared.decide(failure, "retry")
    shared.wait(task_id, "review")
    assert len(shared.events(task_id, "message_queued")) == 1


def test_a_sign_in_error_is_never_retried_and_keeps_the_prompt(shared):
    task = shared.wait(shared.run(error("Authentication required", -32000)), "failed")
    (failure,) = task["pending"]
    assert (failure["category"], len(failure["tried"])) == ("sign_in", 1)
    assert task["next_action"] == "Sign in to scripted, then retry"
    assert len(task["queue"]) == 1


def test_a_spent_quota_is_retried_once_after_its_reset(server):
    resets = int(time.time()) + 2
    standing(server, spent := error(f"Claude AI usage limit reached|{resets}"))
    task_id = server.run(spent)
    task = server.wait(task_id, lambda task: task["retry_at"])
    assert task["next_action"] == "Wait for the quota to reset"
    server.restart()
    assert server.request(task_id)["category"] == "quota"
    _, retry = server.agent_log("prompt")
    assert retry["ns"] > resets * 1e9


def test_a_plain_command_is_retried_only_when_given_attempts(shared):
    line = "echo run >> $0; [ $(wc -l < $0) = 2 ]"
    once = shared.run(command=["sh", "-c", line, "once"])
    twice = shared.run(command=["sh", "-c", line, "twice"], attempts=2)
    shared.wait(twice, "completed")
    failure = shared.request(once)
    assert (shared.work / "once").read_text() == "run\n"
    shared.decide(failure, "retry")
    shared.wait(once, "completed")
    assert shared.get(f"/requests/{failure['id']}")["state"] == "resolved"


def test_a_step_that_can_be_skipped_waits_in_needs_input(shared):
    failed = {"headline": "The lookup failed", "reason": "No route", "skippable": True}
    task_id = shared.run({"call": "_wakeful/step_failed", "params": failed})
    (failure,) = shared.wait(task_id, "needs_input")["pending"]
    assert failure["actions"] == ["retry", "skip", "cancel"]
    assert shared.respond(failure, decision="raise", budget=1).status_code == 400
    shared.decide(failure, "skip")
    shared.wait(task_id, "review")
    assert shared.agent_log("answered")[-1]["reply"]["result"] == {"decision": "skip"}


def test_a_fatal_line_on_standard_output_is_shown_too(shared):
    agent = shared.run({"raw": "fatal: no\n"}, {"exit": 3})
    command = shared.run(command=["sh", "-c", "echo fatal: no; exit 3"])
    assert [shared.request(task_id)["stderr"] for task_id in (agent, command)] == ["fatal: no"] * 2
