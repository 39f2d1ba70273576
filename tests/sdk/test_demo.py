"""The worked example, in the page and on a real server together.

Each way that it can go wrong ends in a coherent state, with a next step.
"""

import pytest
from playwright.sync_api import expect

from tests.sdk.review import INCIDENT, Review
from tests.web import conftest as web
from tests.web.looking import button, from_menu, main, state, tab

browser, visit = web.browser, web.visit
MINE = "My own words"


@pytest.fixture
def review(server):
    return Review(server)


@pytest.fixture
def begin(review, visit):
    """Starts the review, and returns its page."""
    return lambda **fields: visit(f"/tasks/{review.start(**fields).id}", server=review.server)


def choose(page):
    page.get_by_label(INCIDENT).check()
    button(page, "Submit").click()
    return page


def proposal(page):
    return page.get_by_role("group", name="Review the proposed export")


def approve_and_finish(page, review):
    button(proposal(page), "Approve").click()
    expect(state(page)).to_have_text("Ready for review")
    expect(button(page, "Accept")).to_be_visible()
    assert review.server.get("/requests")["items"] == []
    return review.server.task(review.id)


def edit_report(page, text):
    button(page, "Open report.md").last.click()
    button(page, "Edit").click()
    page.get_by_label("Text of report.md").fill(text)
    button(page, "Save as a new version").click()
    expect(button(page, "Edit")).to_be_visible()
    page.keyboard.press("Escape")


def test_a_denied_retrieval_reads_nothing_and_can_be_tried_again(server, review, begin):
    server.configure(review.config.partition("[[rules]]")[0])
    page = begin()
    button(page.get_by_role("group", name="Review the proposed search"), "Deny").click()
    expect(main(page)).to_contain_text("Allow the search, and send a message to try again.")
    expect(state(page)).to_have_text("Ready for review")
    assert "Retrieve incidents" not in str(server.events(review.id, "tool_call"))
    button(page, "Inspector, 1 to look at").click()
    refusals = page.get_by_role("region", name="Refusals & warnings")
    expect(refusals).to_contain_text("Search the incident log")

    page.get_by_role("textbox", name="Message").fill("Try again")
    button(page, "Send").click()
    button(page, "Approve").click()
    expect(page.get_by_label(INCIDENT)).to_be_visible()
    assert server.task(review.id)["next_action"] == "Choose which incident to review"


def test_an_unavailable_specialist_gets_two_attempts_and_can_be_skipped(server, review, begin):
    review.offline.touch()
    page = choose(begin())
    alert = page.get_by_role("alert").filter(has_text="“Consult the specialist” did not work")
    expect(alert).to_contain_text("The specialist is offline")
    expect(alert.get_by_role("listitem")).to_contain_text(["Attempt 1", "after 1 s"])
    expect(state(page)).to_have_text("Needs your input")
    assert [subtask["state"] for subtask in review.subtasks()] == ["failed", "failed"]
    assert [request["task"] for request in server.get("/requests")["items"]] == [review.id]
    button(alert, "Skip").click()
    approve_and_finish(page, review)
    assert "No specialist has assessed" in review.exports()[0]


def test_an_exhausted_budget_stops_the_work_until_it_is_raised(server, review, begin):
    server.configure("max_running = 1\n" + review.config)  # A waiting parent leaves its slot.
    page = choose(begin(budget=0.05))
    alert = page.get_by_role("alert").filter(has_text="The budget is spent")
    expect(alert).to_contain_text("$0.06 has been spent of its budget of $0.05")
    assert (review.request("failure")["code"], review.exports()) == ("budget_exhausted", [])
    page.get_by_label("New budget in USD").fill("2")
    button(alert, "Raise the budget").click()
    assert approve_and_finish(page, review)["cost"] == 0.06
    expect(main(page)).to_contain_text("$0.06 of $2.00")
    assert [subtask["state"] for subtask in review.subtasks()] == ["completed"]
    assert "Severity: high" in review.exports()[0]


def test_a_changed_proposal_needs_its_own_approval_and_a_late_cancel_lists_it(
    server, review, begin
):
    page = choose(begin())
    expect(proposal(page)).to_contain_text("Severity: high")
    first = review.request("approval")
    edit_report(page, MINE)
    button(proposal(page), "Approve").click()
    expect(proposal(page).filter(has_text=MINE)).to_contain_text("changed after it was proposed")
    stale = server.respond(review.request("approval"), decision="approve", digest=first["digest"])
    assert (stale.json()["code"], review.exports()) == ("proposal_changed", [])
    approve_and_finish(page, review)

    from_menu(page, "Cancel the task")
    button(page.get_by_role("dialog"), "Cancel the task").click()
    expect(state(page)).to_have_text("Canceled")
    expect(button(page, "Reopen")).to_be_visible()
    tab(page, "Summary").click()
    expect(page.get_by_role("heading", name="What had already happened")).to_be_visible()
    effect = page.get_by_role("listitem").filter(has_text="To undo it: Delete the report from")
    expect(effect).to_contain_text("Done")
    assert review.exports() == [MINE]


def test_a_late_version_does_not_overwrite_an_edit(server, review, begin):
    review.offline.touch()  # This holds the agent between its draft and its final version.
    page = choose(begin())
    expect(page.get_by_role("listitem").filter(has_text="report.md")).to_contain_text("Draft")
    edit_report(page, MINE)
    failure = review.request("failure")
    review.offline.unlink()
    button(page, "Retry").click()
    expect(proposal(page)).to_contain_text(MINE)
    expect(main(page)).to_contain_text("The agent has written a newer version")
    [artifact] = approve_and_finish(page, review)["artifacts"]
    assert (artifact["label"], review.report(), review.exports()) == ("Edited", MINE, [MINE])
    assert "Severity: high" in review.report(version=artifact["newer"]["number"])
    assert server.get(f"/requests/{failure['id']}")["state"] == "resolved"


def test_a_power_cut_at_each_step_loses_nothing_and_repeats_nothing(server, review, visit):
    page = visit("/", server=server)

    def cut_power():
        server.power_cut()
        server.start()
        task = review.wait(lambda task: task["interrupted"])
        assert task["state"] == "needs_input" and task["next_action"]
        page.goto(f"/tasks/{review.id}")  # Quicker than the page's own reconnection.

    def go_on():
        expect(state(page)).to_have_text("Interrupted by restart")
        button(page, "Resume and continue").click()

    review.start().wait(lambda task: task["supervision"]["agent"])
    cut_power()  # While it starts.
    go_on()

    review.request("question")
    cut_power()  # While it asks.
    choose(page)

    subtask = review.wait_for_subtask()["id"]
    server.wait(subtask, lambda task: task["supervision"]["agent"])
    cut_power()  # While the specialist works.
    go_on()  # This continues the specialist too.

    lost = review.request("approval")
    cut_power()  # While the export awaits approval.
    assert server.respond(lost, decision="approve", digest=lost["digest"]).status_code == 410
    go_on()

    task = approve_and_finish(page, review)
    server.power_cut()  # Once it is ready for review.
    assert server.start().task(review.id)["interrupted"] is None
    assert (task["cost"], task["artifacts"][0]["current"]["number"]) == (0.06, 2)
    assert (review.exports(), len(review.subtasks())) == ([review.report()], 1)
    assert server.text(review.id).count("I found 3 incidents") == 1
    requests = server.get("/requests", task=review.id, state="any")["items"]
    assert [request["kind"] for request in requests].count("question") == 1
