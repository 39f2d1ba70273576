"""Each way that the worked example can go wrong ends in a coherent state, with a next step."""

import pytest

from tests.sdk.review import INCIDENT, Review


@pytest.fixture
def review(server):
    return Review(server)


def test_a_denied_retrieval_reads_nothing_and_can_be_tried_again(server, review):
    server.configure(review.config.replace('"allow"', '"deny"'))
    task = review.start().wait("review")
    [denial] = server.get("/requests", task=review.id, state="any")["items"]
    assert (denial["state"], denial["rule"]) == ("denied", 'deny kind="search" agent="demo"')
    assert server.text(review.id).endswith("Allow the search, and send a message to try again.")
    assert "Retrieve incidents" not in str(server.events(review.id, "tool_call"))
    assert "message" in task["actions"]
    server.configure(review.config)
    server.get("/agents")  # This has the config read at once.
    server.post(f"/tasks/{review.id}/messages", text="Try again")
    assert review.request("question")["headline"] == "Choose which incident to review"


def test_an_unavailable_specialist_gets_two_attempts_and_can_be_skipped(server, review):
    review.offline.touch()
    failure = review.start().choose().request("failure")
    task = server.task(review.id)
    assert task["state"] == "needs_input"
    assert task["next_action"] == "Retry, or skip, or cancel the run"
    assert [attempt["delay"] for attempt in failure["tried"]] == [0, 1]
    assert "The specialist is offline" in failure["reason"]
    assert [subtask["state"] for subtask in review.subtasks()] == ["failed", "failed"]
    assert [request["id"] for request in server.get("/requests")["items"]] == [failure["id"]]
    server.decide(failure, "skip")
    review.approve_and_finish()
    assert "No specialist has assessed" in review.exports()[0]


def test_an_exhausted_budget_stops_the_work_until_it_is_raised(server, review):
    server.configure("max_running = 1\n" + review.config)  # A waiting parent leaves its slot.
    failure = review.start(budget=0.05).choose().request("failure")
    assert (failure["code"], review.exports()) == ("budget_exhausted", [])
    assert server.task(review.id)["next_action"] == "Raise the budget, or cancel the run"
    server.decide(failure, "raise", budget=1)
    assert review.approve_and_finish()["cost"] == 0.06
    assert [subtask["state"] for subtask in review.subtasks()] == ["completed"]
    assert "Severity: high" in review.exports()[0]
    assert server.get("/requests")["items"] == []


def test_a_changed_proposal_needs_its_own_approval_and_a_late_cancel_lists_it(server, review):
    first = review.start().choose().request("approval")
    review.edit("My own words")
    server.decide(first, "approve")
    second = review.request("approval")
    assert (second["proposal"]["fields"], review.exports()) == ({"text": "My own words"}, [])
    stale = server.respond(second, decision="approve", digest=first["digest"])
    assert (stale.status_code, stale.json()["code"]) == (409, "proposal_changed")
    review.approve_and_finish()

    server.post(f"/tasks/{review.id}/cancel")
    assert "reopen" in review.wait("canceled")["actions"]
    [effect] = server.get(f"/tasks/{review.id}/summary")["effects"]
    assert (effect["title"], effect["outcome"]) == ("Export the report", "done")
    assert effect["compensation"] == "Delete the report from exports/"
    assert review.exports() == ["My own words"]


def test_a_late_version_does_not_overwrite_an_edit(server, review):
    review.offline.touch()  # This holds the agent between its draft and its final version.
    failure = review.start().choose().request("failure")
    assert server.task(review.id)["artifacts"][0]["label"] == "Draft"
    review.edit("My own words")
    review.offline.unlink()
    server.decide(failure, "retry")
    [artifact] = review.approve_and_finish()["artifacts"]
    assert (artifact["label"], review.report()) == ("Edited", "My own words")
    assert artifact["notice"] == "The agent has written a newer version"
    assert "Severity: high" in review.report(version=artifact["newer"]["number"])
    assert review.exports() == ["My own words"]
    assert server.get(f"/requests/{failure['id']}")["state"] == "resolved"


def test_a_power_cut_at_each_step_loses_nothing_and_repeats_nothing(server, review):
    def cut_power():
        server.power_cut()
        server.start()
        task = review.wait(lambda task: task["interrupted"])
        assert task["state"] == "needs_input" and task["next_action"]

    def go_on():
        server.post(f"/tasks/{review.id}/resume", **{"continue": True})

    review.start().wait(lambda task: task["supervision"]["agent"])
    cut_power()  # While it starts.
    go_on()

    question = review.request("question")
    cut_power()  # While it asks.
    server.answer(question, INCIDENT)

    subtask = review.wait_for_subtask()["id"]
    server.wait(subtask, lambda task: task["supervision"]["agent"])
    cut_power()  # While the specialist works.
    if server.wait(subtask, lambda task: task["state"] != "working")["interrupted"]:
        server.post(f"/tasks/{subtask}/resume", **{"continue": True})
    go_on()

    lost = review.request("approval")
    cut_power()  # While the export awaits approval.
    assert server.respond(lost, decision="approve", digest=lost["digest"]).status_code == 410
    go_on()

    task = review.approve_and_finish()
    server.power_cut()  # Once it is ready for review.
    assert server.start().task(review.id)["interrupted"] is None
    assert (task["cost"], task["artifacts"][0]["current"]["number"]) == (0.06, 2)
    assert (review.exports(), len(review.subtasks())) == ([review.report()], 1)
    assert server.text(review.id).count("I found 3 incidents") == 1
    requests = server.get("/requests", task=review.id, state="any")["items"]
    assert [request["kind"] for request in requests].count("question") == 1
