"""What is lost to a reboot is marked, and comes back only when a person asks."""

import json
import signal
import subprocess

import pytest

from tests.support.server import alive
from tests.support.waiting import until
from wakeful.keeper import frames

MARKED = {"icon": "interrupted", "label": "Interrupted by restart", "tone": "warning"}


def interrupted(server, *steps):
    """A task whose turn was lost to a power cut."""
    task_id = server.run(*steps, server.gate("never")[0])
    server.wait_log("waiting")
    until(lambda: server.events(task_id, "turn_delivered"))
    server.power_cut()
    server.start()
    server.wait(task_id, lambda task: task["interrupted"])
    return task_id


@pytest.mark.parametrize("outage", ["power_cut", "shutdown"])
def test_only_lost_work_is_marked(servers, database, outage):
    server = servers('[agents.slow]\ncommand = ["sleep", "600"]', database=database).start()
    starting = server.run(agent="slow")
    working = server.run(server.gate()[0])
    approving = server.run({"permission": "ls"})
    asking = server.run({"ask": "Which?", "options": ["a"]})
    command = server.run(command=["sleep", "600"])
    idle, archived = server.run({"say": "a"}), server.run({"say": "b"})
    approval, question = server.request(approving), server.request(asking)
    for task_id in (starting, command):
        server.wait(task_id, lambda task: task["supervision"]["keeper"])
    for task_id in (idle, archived):
        server.wait(task_id, "review")
    server.wait_log("waiting")
    server.post(f"/tasks/{archived}/archive")
    getattr(server, outage)()
    server.start()

    for task_id in (starting, working, approving, asking, command):
        task = server.wait(task_id, lambda task: task["interrupted"])
        assert (task["state"], task["interrupted"]["generation"]) == ("needs_input", 1)
        assert (task["warnings"], task["continuity"]) == ([], None)
        assert task["indicator"] == MARKED or task_id == asking
    for task_id in (idle, archived):
        task = server.wait(task_id, lambda task: task["supervision"]["liveness"] == "dead")
        assert (task["state"], task["interrupted"]) == ("review", None)
    assert server.respond(approval, decision="deny").status_code == 410
    assert server.task(asking)["pending"] == [question]
    assert server.request(command)["labels"]["retry"] == "Run again"
    assert len(server.get("/tasks", interrupted="true")["items"]) == 5
    assert not server.processes()


def test_resume_restores_the_agent_and_sends_no_prompt(server):
    task_id = interrupted(server)
    marker = server.task(task_id)["interrupted"]
    assert server.restart().task(task_id)["interrupted"] == marker
    assert server.post(f"/tasks/{task_id}/resume")["interrupted"] == marker
    task = server.wait(task_id, lambda task: not task["interrupted"])
    assert task["state"] == "needs_input"
    assert task["next_action"] == "The agent is back: continue, or send a message"
    first = server.agent_log("prompt")
    assert [entry["session"] for entry in server.agent_log("loaded")] == [
        f"session-{first[0]['pid']}"
    ]
    assert len(first) == 1
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    server.wait(task_id, "review")
    assert "SCRIPT" not in server.agent_log("prompt")[1]["text"]


def test_queued_messages_wait_for_continue(server):
    task_id = server.run(server.gate()[0])
    server.wait_log("waiting")
    server.send(task_id, {"say": "Later."})
    server.power_cut()
    task = server.start().wait(task_id, lambda task: task["interrupted"])
    assert len(task["queue"]) == 1
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    assert server.wait(task_id, "review")["interrupted"] is None
    assert server.text(task_id) == "Noted.Later."


def test_an_answer_to_a_lost_question_is_the_next_message_and_a_recovery(server):
    task_id = server.run({"ask": "Which colour?", "options": ["red", "blue"]})
    question = server.request(task_id)
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    assert server.answer(question, "blue")["request"]["delivery"] == "as_message"
    assert not server.answer(question, "blue")["claimed"]
    assert server.wait(task_id, "review")["interrupted"] is None
    _, second = server.agent_log("prompt")
    assert second["text"] == "You asked: Which colour?\nMy answer: blue"


def test_skipping_a_lost_question_resumes_nothing(server):
    task_id = server.run({"ask": "Which?", "options": ["a"]})
    question = server.request(task_id)
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    assert server.respond(question, skip=True).json()["claimed"]
    task = server.task(task_id)
    assert (task["state"], task["indicator"]) == ("needs_input", MARKED)
    assert task["supervision"]["run"] is None


def test_a_failed_recovery_leaves_the_marker_and_resume_retries_it(server):
    task_id = interrupted(server)
    (server.logs / "refuse-load").touch()
    server.post(f"/tasks/{task_id}/resume")
    first = server.request(task_id, "failure")
    assert (first["code"], first["actions"]) == ("restore_failed", ["retry", "fresh", "cancel"])
    assert "session is damaged" in first["reason"]
    assert server.task(task_id)["indicator"] == MARKED
    server.post(f"/tasks/{task_id}/resume")
    second = server.request(task_id, "failure")
    assert (second["series"], second["round"], len(second["tried"])) == (first["id"], 2, 2)
    (server.logs / "refuse-load").unlink()
    server.post(f"/tasks/{task_id}/resume")
    server.wait(task_id, lambda task: not task["interrupted"])
    assert server.get(f"/requests/{second['id']}")["verdict"].endswith("on the second retry")


def test_starting_afresh_gives_the_prompt_to_a_new_conversation(server):
    task_id = interrupted(server, {"say": "Hello."})
    (server.logs / "refuse-load").touch()
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    (server.folder / "never").touch()
    server.decide(server.request(task_id, "failure"), "fresh")
    assert server.wait(task_id, "review")["interrupted"] is None
    assert server.text(task_id) == "Hello.Hello."
    assert len(server.agent_log("prompt")) == 2


def hanging_recovery(server):
    task_id = interrupted(server)
    config = (server.home / "config.toml").read_text()
    (server.home / "config.toml").write_text('[agents.scripted]\ncommand = ["sleep", "600"]')
    server.restart().post(f"/tasks/{task_id}/resume")
    task = server.wait(task_id, lambda task: task["supervision"]["liveness"] == "alive")
    assert (task["indicator"]["label"], task["interrupted"]["generation"]) == ("Resuming…", 1)
    (server.home / "config.toml").write_text(config)
    return task_id


def test_a_canceled_recovery_leaves_the_marker(server):
    task_id = hanging_recovery(server)
    server.post(f"/tasks/{task_id}/cancel")
    task = server.wait(task_id, "canceled")
    assert task["interrupted"]
    assert task["indicator"]["icon"] == "canceled"


def test_a_recovery_that_is_itself_interrupted_gives_a_newer_marker(server):
    task_id = hanging_recovery(server)
    server.power_cut()
    task = server.start().wait(task_id, lambda task: task["interrupted"]["generation"] == 2)
    assert task["indicator"] == MARKED


def test_an_interrupted_task_that_is_canceled_never_shows_as_running(server):
    task_id = interrupted(server)
    assert server.post(f"/tasks/{task_id}/cancel")["state"] == "canceled"
    states = [event["data"]["state"] for event in server.events(task_id, "state_changed")]
    assert states == ["working", "needs_input", "canceled"]


def test_a_command_runs_again_only_when_told_to(server):
    line = "echo run >> runs; [ $(wc -l < runs) = 2 ] || exec sleep 600"
    task_id = server.run(command=["sh", "-c", line])
    until((server.work / "runs").exists)
    until(lambda: server.events(task_id, "turn_started"))
    server.power_cut()
    offer = server.start().request(task_id)
    assert "Run again" in server.post(f"/tasks/{task_id}/resume")["note"]
    assert server.task(task_id)["supervision"]["run"] is None
    server.decide(offer, "retry")
    assert server.wait(task_id, "completed")["interrupted"] is None


def test_a_process_that_reuses_a_pid_is_neither_trusted_nor_signalled(server):
    task_id = server.run(server.gate()[0])
    server.wait_log("waiting")
    server.power_cut()
    with subprocess.Popen(["sleep", "600"]) as stranger:
        try:
            file = server.home / "runs" / f"{task_id}-1" / "agent"
            reused = {"pid": stranger.pid, "agent_pid": stranger.pid}
            file.write_bytes(frames.pack(**frames.unpack(file.read_bytes()) | reused))
            server.start().wait(task_id, lambda task: task["interrupted"])
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_a_keeper_that_alone_vanishes_is_a_failure_and_leaves_no_agent(server):
    task_id = server.run({"stubborn": True}, {"shell": "sleep 600"})
    until(lambda: len(server.processes()) >= 3)
    agent = server.task(task_id)["supervision"]["agent"]["pid"]
    server.signal(task_id, "keeper", signal.SIGKILL)
    task = server.wait(task_id, "failed")
    assert (task["interrupted"], task["pending"][0]["code"]) == (None, "keeper_lost")
    assert not alive(agent)
    assert not server.processes()


def test_sigterm_to_a_keeper_under_a_live_server_is_an_interruption(server):
    task_id = server.run(server.gate()[0])
    server.wait_log("waiting")
    server.signal(task_id, "keeper", signal.SIGTERM)
    assert server.wait(task_id, "needs_input")["indicator"] == MARKED


def test_an_answer_whose_delivery_is_unknown_is_never_repeated(server):
    task_id = server.run({"permission": "ls"})
    request = server.request(task_id)
    server.signal(task_id, "keeper", signal.SIGSTOP)
    server.decide(request, "approve")
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    assert server.get(f"/requests/{request['id']}")["delivery"] == "uncertain"
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    server.wait(task_id, "review")
    assert not server.agent_log("answered")


def test_an_idle_agent_is_parked_and_restored_by_the_next_message(servers):
    server = servers('park_after = "0.2s"').start()
    asking = server.run({"ask": "Which?", "options": ["a"]})
    task_id = server.run({"cost": 0.1})
    task = server.wait(task_id, lambda task: task["parked"])
    assert (task["state"], task["interrupted"], task["warnings"]) == ("review", None, [])
    assert not alive(task["supervision"]["agent"]["pid"])
    server.send(task_id, {"cost": 0.1}, {"cost": 0.18}, {"cost": 0.18})
    assert server.wait(task_id, "review")["cost"] == 0.18
    assert len(server.agent_log("loaded")) == 1
    assert server.task(asking)["supervision"]["liveness"] == "alive"


def test_an_agent_that_cannot_restore_stays_up_and_is_offered_a_fresh_start(servers):
    server = servers('park_after = "0.05s"').start()
    (server.logs / "forgetful").touch()
    task_id = server.run({"say": "One."})
    server.wait(task_id, "review")
    (server.logs / "forgetful").unlink()
    server.wait(server.run(), lambda task: task["parked"])
    assert server.task(task_id)["supervision"]["liveness"] == "alive"
    server.power_cut()
    server.start().wait(task_id, lambda task: task["supervision"]["liveness"] == "dead")
    server.send(task_id, {"say": "Two."})
    offer = server.request(task_id, "failure")
    assert offer["labels"]["retry"] == "Start afresh", json.dumps(offer)
    server.decide(offer, "retry")
    server.wait(task_id, "review")
    assert server.text(task_id) == "One.One.Two."


def test_a_message_that_no_server_could_have_sent_waits_as_it_was(server):
    gate, release = server.gate()
    task_id = server.run(gate)
    server.wait_log("waiting")
    message = server.send(task_id, {"say": "Next."})
    server.kill()
    release()
    until(lambda: b"end_turn" in (server.home / "runs" / f"{task_id}-1/journal/0").read_bytes())
    server.power_cut()
    assert server.start().wait(task_id, lambda task: task["interrupted"])["queue"] == [message]
    assert not server.events(task_id, "notice")
