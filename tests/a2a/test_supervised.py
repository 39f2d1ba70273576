"""The bridge as a real process, under a real server."""

import asyncio
import json
import re

from a2a import helpers

from tests.a2a.peer import words
from tests.sdk.review import Review
from tests.support.waiting import until


def test_the_worked_example_consults_a_remote_specialist(server, peer):
    async def assess(update, text):
        incident = json.loads(text[text.index("{") :])["id"]
        verdict = {"incident": incident, "severity": "low", "cause": "Afar", "actions": ["Rest"]}
        await update.add_artifact([helpers.new_data_part(verdict)], name="assessment.json")
        await update.complete()

    peer.behave = assess
    review = Review(server)
    remote = f'a2a = "{peer.url}"\nenv = {{ A2A_TOKEN = "key", A2A_TOKEN_HEADER = "X-Key" }}'
    server.configure(re.sub(r"command = .*specialist.*", remote, review.config))
    review.start().choose().approve_and_finish()
    assert "Cause: Afar" in review.exports()[0]
    [subtask] = review.subtasks()
    assert (subtask["state"], subtask["cost"]) == ("completed", None)
    assert {headers["x-key"] for headers in peer.headers} == {"key"}


def test_a_power_cut_leaves_the_remote_task_alone_and_a_cancel_does_not(servers, peer):
    async def work_for_ever(update, text):
        await update.start_work(words(update, "Working"))
        await asyncio.Event().wait()

    peer.behave = work_for_ever
    server = servers(f'[agents.far]\na2a = "{peer.url}"').start()
    task_id = server.run(agent="far", prompt="go")
    until(lambda: server.text(task_id) == "Working")
    server.power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    until(lambda: server.text(task_id).count("Working") == 2)
    assert (len(peer.heard), peer.canceled) == (1, [])
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    assert peer.canceled == [peer.heard[0].task_id]
    assert "did not confirm" not in server.text(task_id)


def test_a_stop_that_the_remote_agent_does_not_confirm_is_said_so(servers, peer):
    peer.behave = lambda update, text: update.requires_input(words(update, "Which colour?"))
    peer.faults = {"CancelTask": iter(["hang"])}
    server = servers(f'[agents.far]\na2a = "{peer.url}"').start()
    task_id = server.run(agent="far", prompt="go")
    assert server.request(task_id)["headline"] == "Which colour?"
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    assert "did not confirm the stop" in server.text(task_id)
