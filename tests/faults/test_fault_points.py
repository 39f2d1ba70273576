"""The server is killed each time, in turn, that it reaches each named point in a task's life."""

import contextlib
import itertools
from typing import get_args

import httpx
import pytest

from tests.server.test_restart import steps
from tests.support.server import script
from tests.support.waiting import until
from wakeful.supervisor.fault_points import Point

pytestmark = pytest.mark.timeout(400)


def live_through_a_task(server):
    """Returns whether the server died meanwhile."""
    first = server.process

    def call(method, path, body=None):
        while True:
            if server.process.poll() is not None:
                server.start()
            with contextlib.suppress(httpx.TransportError):
                reply = server.http.request(
                    method, path, json=body, headers={"Idempotency-Key": path + key}
                )
                assert reply.is_success, reply.text
                return reply.json()

    def task_once(condition):
        return until(lambda: task if condition(task := call("GET", path)) else None)

    key, before = str(first.pid), len(server.agent_log())
    prompt = script({"tools": 3}, {"permission": "ls"}, {"say": "Done."})
    task_id = call("POST", "/tasks", {"agent": "scripted", "prompt": prompt, "cwd": "/"})["id"]
    path = f"/tasks/{task_id}"
    (request,) = task_once(lambda task: task["pending"])["pending"]
    approval = {"decision": "approve", "digest": request["digest"]}
    assert call("POST", f"/requests/{request['id']}/respond", approval)["claimed"]
    task_once(lambda task: task["state"] == "review")
    call("POST", f"{path}/accept", {})
    task = task_once(lambda task: task["supervision"]["liveness"] == "dead")
    until(
        lambda: call("GET", path) and not any((server.home / "runs").iterdir()), "its folder to go"
    )

    assert (task["state"], task["interrupted"]) == ("completed", None)
    assert (steps(server, task_id), server.text(task_id)) == ([0, 1, 2], "Done.")
    reached = [entry["event"] for entry in server.agent_log()[before:]]
    assert reached == ["started", "prompt", "asked", "answered", "turn_ending", "turn_ended"]
    return server.process is not first


@pytest.mark.parametrize("point", get_args(Point))
def test_a_kill_at_this_point_changes_nothing(server, point):
    # The first commit is the server's own look at its tasks, before it listens.
    first = 2 if "commit" in point else 1
    for count in itertools.count(first):
        server.kill()
        server.env["WAKEFUL_FAULT"] = f"{point}:{count}"
        server.start()
        del server.env["WAKEFUL_FAULT"]
        if not live_through_a_task(server):
            break
    assert count > first, "the point was never reached"
    assert len(server.get("/tasks")["items"]) == count - first + 1
