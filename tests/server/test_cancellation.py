"""A task is canceled only when nothing of it is left."""

import os
import signal

import pytest

from tests.support.server import script
from tests.support.waiting import until

DAEMON = {"shell": "env -i setsid sh -c 'sleep 600 & sleep 600' >/dev/null 2>&1 &"}


def test_a_stop_is_acknowledged_at_once_and_voids_requests(either):
    task_id = either.run({"permission": "ls"})
    request = either.request(task_id)
    task = either.post(f"/tasks/{task_id}/cancel")
    assert (task["stop_requested"], task["next_action"], task["pending"]) == (True, "Stopping…", [])
    assert either.respond(request, decision="approve", digest=request["digest"]).status_code == 410
    assert either.wait(task_id, "canceled")["stop_requested"] is False
    assert either.agent_log("cancel")
    assert not either.processes()


@pytest.mark.parametrize("action", ["cancel", "accept"])
def test_a_daemon_in_a_new_session_is_ended_too(server, action):
    task_id = server.run(DAEMON)
    server.wait(task_id, "review")
    started = until(lambda: found if len(found := server.processes()) >= 4 else None)
    server.post(f"/tasks/{task_id}/{action}")
    server.wait(task_id, lambda task: task["supervision"]["liveness"] == "dead")
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in started))


def test_an_agent_that_ignores_cancel_and_sigterm_is_killed(servers):
    server = servers().start()
    task_id = server.run({"stubborn": True}, {"shell": "trap '' TERM; touch deaf; sleep 600"})
    until((server.work / "deaf").exists)
    server.post(f"/tasks/{task_id}/cancel")
    assert server.restart().task(task_id)["stop_requested"]
    server.wait(task_id, "canceled")
    until(lambda: not server.processes())


def test_a_turn_that_finishes_during_a_stop_is_still_canceled(server):
    gate, release = server.gate()
    task_id = server.run({"stubborn": True}, gate, {"say": "All done."})
    server.wait_log("waiting")
    server.post(f"/tasks/{task_id}/cancel")
    release()
    server.wait(task_id, "canceled")
    assert "review" not in [e["data"]["state"] for e in server.events(task_id, "state_changed")]


def test_a_canceled_task_lists_what_had_happened(shared):
    def effect(name, status, **more):
        params = {"id": name, "title": name, "status": status, **more}
        return {"notify": "_wakeful/effect", "params": params}

    done = effect("Export", "done", compensation="Delete the file")
    task_id = shared.run(done, effect("Mail", "started"), shared.gate("never")[0])
    until(lambda: len(shared.events(task_id, "effect")) == 2)
    shared.post(f"/tasks/{task_id}/cancel")
    shared.wait(task_id, "canceled")
    effects = shared.get(f"/tasks/{task_id}/summary")["effects"]
    assert [(e["title"], e["outcome"], e["compensation"]) for e in effects] == [
        ("Export", "done", "Delete the file"),
        ("Mail", "unknown", None),
    ]


def test_a_task_canceled_as_it_launches_leaves_nothing(server):
    ids = []
    for _ in range(8):
        ids.append(server.run(server.gate()[0]))
        server.post(f"/tasks/{ids[-1]}/cancel")
    for task_id in ids:
        server.wait(task_id, "canceled")
    until(lambda: not server.processes())


def test_a_stop_that_cannot_be_confirmed_can_be_abandoned(server):
    task_id = server.run(server.gate()[0])
    server.wait_log("waiting")
    keeper = server.signal(task_id, "keeper", signal.SIGSTOP)
    server.post(f"/tasks/{task_id}/cancel")
    assert server.http.post(f"/tasks/{task_id}/abandon").status_code == 409
    assert server.wait(task_id, lambda task: "abandon" in task["actions"])["state"] == "working"
    task = server.post(f"/tasks/{task_id}/abandon")
    assert (task["state"], task["supervision"]["liveness"]) == ("canceled", "unknown")
    os.kill(keeper, signal.SIGCONT)


def test_stopping_a_turn_keeps_the_agent(shared):
    task_id = shared.run({"permission": "ls"}, {"say": "Not reached."})
    shared.request(task_id)
    shared.post(f"/tasks/{task_id}/stop-turn")
    task = shared.wait(task_id, lambda task: "continue" in task["actions"])
    assert task["next_action"] == "The turn was stopped: continue, or send a message"
    shared.send(task_id, {"say": "Again."})
    assert shared.wait(task_id, "review")["supervision"]["agent"] == task["supervision"]["agent"]
    assert shared.text(task_id) == "Again."


def test_an_agent_that_will_not_stop_its_turn_is_ended_and_restored(server):
    task_id = server.run({"stubborn": True}, server.gate()[0])
    server.wait_log("waiting")
    server.post(f"/tasks/{task_id}/stop-turn")
    assert server.wait(task_id, "needs_input")["interrupted"] is None
    server.send(task_id)
    server.wait(task_id, "review")
    assert len(server.agent_log("loaded")) == 1


def test_cancellation_cascades_and_the_parent_ends_last(either):
    gate = either.gate()[0]
    parent = either.run()
    either.wait(parent, "review")
    child = either.run(gate, parent=parent)
    grandchild = either.run(gate, parent=child, budget=1)
    either.wait_log("waiting", 2)
    for action in ("archive", "accept"):
        refused = either.http.post(f"/tasks/{parent}/{action}").json()
        assert (refused["code"], child in refused["detail"]) == ("wrong_state", True)
    assert either.post(f"/tasks/{parent}/cancel")["reserved"] == 1
    assert either.wait(parent, "canceled")["reserved"] == 0
    assert [either.task(task_id)["state"] for task_id in (child, grandchild)] == ["canceled"] * 2


def test_a_parent_does_not_starve_its_sub_tasks_of_slots(servers):
    server = servers("max_running = 1").start()
    start = {
        "call": "_wakeful/start_subtask",
        "params": {"key": "a", "prompt": script({"say": "42"})},
    }
    gate, release = server.gate()
    parent = server.run(start, start, gate)
    server.wait_log("waiting")
    (child,) = server.get("/tasks", parent=parent)["items"]
    server.send(parent, {"call": "_wakeful/await_subtask", "params": {"id": child["id"]}})
    server.wait(child["id"], "review")
    release()
    server.wait(parent, "review")
    outcome = server.agent_log("answered")[-1]["reply"]["result"]
    assert (outcome["state"], outcome["result"]) == ("completed", "42")


def test_a_reopened_task_is_not_sent_what_was_canceled(server):
    task_id = server.run(server.gate()[0])
    server.wait_log("waiting")
    server.send(task_id, {"say": "Old."})
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    server.post(f"/tasks/{task_id}/reopen")
    server.send(task_id, {"say": "New."})
    server.wait(task_id, "review")
    assert server.text(task_id) == "New."


def test_an_endless_flood_is_held_back_and_can_be_canceled(server):
    task_id = server.run(command=["yes"])
    server.wait(task_id, lambda task: task["revision"] > 300)
    journal = server.home / "runs" / f"{task_id}-1/journal"
    assert len(list(journal.iterdir())) < 12  # Segments of a mebibyte.
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")


def test_a_message_sent_while_the_turn_stops_goes_next(server):
    gate, release = server.gate()
    task_id = server.run({"stubborn": True}, gate, {"stop": "cancelled"})
    server.wait_log("waiting")
    server.post(f"/tasks/{task_id}/stop-turn")
    server.send(task_id, {"say": "Instead."})
    release()
    server.wait(task_id, "review")
    assert (server.text(task_id), len(server.agent_log("prompt"))) == ("Instead.", 2)
