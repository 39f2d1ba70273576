"""Settling requests, one command at a time."""

import re

from tests.cli.running import record, refused, said

ASK = {"ask": "Where to?", "options": ["Staging", "Production"]}


def state(server, request):
    return server.get(f"/requests/{request['id']}")["state"]


def test_an_answer_is_checked_repeatable_and_final(shared):
    task = shared.run(ASK)
    request = shared.request(task)
    assert "2  Production" in refused(shared, "answer", task)
    assert "choose from the options" in refused(shared, "answer", task, "Mars")
    assert "wakeful answer" in refused(shared, "deny", request["id"])
    assert "Production" in said(shared, "answer", task, "2")
    assert record(shared, "answer", request["id"], "production")["claimed"] is False
    assert re.search("came first.*Production", refused(shared, "answer", request["id"], "1"))
    assert "no pending question" in refused(shared, "answer", task, "1")


def test_a_question_is_asked_on_a_terminal_or_skipped(terminal, shared):
    task = shared.run(ASK, ASK)
    shared.request(task)
    screen = terminal(shared, "answer", task)
    screen.shows("1  Staging")
    screen.enter("7")
    screen.shows("Choose from the options")
    screen.enter("1")
    assert screen.exit_status() == 0
    assert ": Staging" in screen.text
    shared.request(task)
    assert "Skipped at" in said(shared, "skip", task)


def test_off_a_terminal_an_approval_needs_the_requests_own_id(shared):
    task = shared.run({"permission": "make a"}, {"permission": "make b"}, {"permission": "make c"})
    first = shared.request(task)
    assert f"wakeful approve {first['id']}" in refused(shared, "approve", task, input="y\n")
    assert state(shared, first) == "pending"
    assert "Approved at" in said(shared, "approve", first["id"][:-2])
    second = shared.request(task)
    assert "no wider grant 2" in refused(shared, "approve", second["id"], "--grant", "2")
    assert "with a wider grant" in said(shared, "approve", second["id"], "--grant", "1")
    shared.request(task)
    said(shared, "deny", task)

    audit = record(shared, "show", task, "--audit")["items"]
    assert [(each["state"], each["response"].get("grant")) for each in audit] == [
        ("approved", None),
        ("approved", "always"),
        ("denied", None),
    ]
    shown = said(shared, "show", task)
    assert f"by {audit[0]['decided_by']}: make a" in shown.partition("Decisions")[2]
    assert "make c" in shown.partition("Refusals & warnings")[2].partition("\n\n")[0]
    assert first["digest"] in said(shared, "show", task, "--audit")


def test_approving_a_task_shows_the_proposal_and_binds_to_it(terminal, shared):
    task = shared.run({"permission": "make a"}, {"permission": "make b"})
    first = shared.request(task)
    screen = terminal(shared, "approve", task)
    assert "Command: make a" in screen.shows("Approve once?")
    screen.enter("")
    assert (screen.exit_status(), state(shared, first)) == (1, "pending")

    screen = terminal(shared, "approve", task)
    screen.shows("Approve once?")
    shared.decide(first, "deny")
    second = shared.request(task)
    screen.enter("y")
    assert (screen.exit_status(), state(shared, second)) == (1, "pending")

    screen = terminal(shared, "approve", task)
    screen.shows("Approve once?")
    screen.enter("y")
    assert (screen.exit_status(), state(shared, second)) == (0, "approved")


def test_a_failure_is_retried_or_given_up(shared):
    task = shared.run(command=["sh", "-c", "echo not yet >&2; test -e mended"])
    shared.request(task)
    shown = said(shared, "show", task)
    assert "What has already been tried" in shown
    assert "not yet" in shown.partition("Waiting for you")[2]
    (shared.work / "mended").touch()
    assert "Retrying" in said(shared, "retry", task)
    said(shared, "wait", task)
    assert "on the first retry" in said(shared, "logs", task)

    hopeless = shared.run(command=["false"])
    shared.request(hopeless)
    assert "Given up" in said(shared, "retry", hopeless, "--give-up")


def test_a_spent_budget_says_how_to_raise_it(shared):
    task = shared.run({"cost": 2}, {"sleep": 600}, budget=1)
    shared.request(task)
    assert "--budget USD" in refused(shared, "retry", task)
    said(shared, "retry", task, "--budget", "$3.50")
    assert record(shared, "wait", task)["budget"] == 3.5
