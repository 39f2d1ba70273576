"""Questions, approvals and failures, answered in the page."""

import contextlib
import re
import sqlite3

from playwright.sync_api import expect

from tests.web import steps
from tests.web.browser import PHONE
from tests.web.looking import button, connected, main, state

ASK = {"ask": "Where to?", "options": ["Staging", "Production"]}
RESPOND = "**/requests/*/respond"


def results(site):
    return [entry["reply"]["result"] for entry in site.agent_log("answered")]


def expect_retryable(page, reason):
    expect(page.get_by_role("alert").filter(has=button(page, "Retry"))).to_contain_text(reason)
    expect(page.get_by_label("Production")).to_be_checked()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(button(page, "Skip")).to_be_enabled()
    expect(button(page, "Dismiss")).to_be_enabled()


def test_a_question_arrives_in_the_inbox_and_repeated_presses_answer_it_once(site, visit, device):
    page = connected(visit("/", **device))
    expect(page).to_have_title("Inbox · wakeful")
    task = site.run(ASK, {"sleep": 60})
    expect(page).to_have_title("(1) Inbox · wakeful")
    held = []
    page.route(RESPOND, lambda route: held.append(route))

    page.get_by_label("Production").check()
    button(page, "Submit").click()
    expect(button(page, "Submit")).to_have_attribute("aria-busy", "true")
    expect(button(page, "Submit")).to_be_focused()
    page.keyboard.press("Enter")
    button(page, "Submit").click(force=True)
    button(page, "Skip").click(force=True)
    (sent,) = held
    sent.continue_()

    expect(page.get_by_role("status").filter(has_text="Answered at")).to_be_visible()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    expect(page).to_have_title("Inbox · wakeful")
    site.wait_log("answered")
    assert results(site) == [{"action": "accept", "content": {"choice": "Production"}}]
    assert site.task(task)["state"] == "working"


def test_a_bundle_takes_each_kind_of_answer(site, visit):
    bundle = steps.form(
        "Set up the release",
        ["regions", "copies"],
        regions={"type": "array", "title": "Regions", "items": {"enum": ["EU", "US", "Asia"]}},
        copies={"type": "integer", "title": "Copies", "minimum": 1},
        code={"type": "string", "title": "Code", "pattern": "^R-"},
    )
    page = visit(f"/tasks/{site.run(bundle, agent='extended')}")
    page.get_by_role("checkbox", name="EU").check()
    page.get_by_role("checkbox", name="Asia").check()
    page.get_by_role("spinbutton", name="Copies").fill("3")
    page.get_by_role("textbox", name="Code").fill("7")
    button(page, "Submit").click()
    expect(page.get_by_role("alert")).to_contain_text("must match ^R-")

    page.get_by_role("textbox", name="Code").fill("R-7")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".request.settled")).to_contain_text(
        re.compile(r"Answered at \d\d:\d\d by")
    )
    expect(page.locator(".request.settled")).to_be_focused()
    site.wait_log("answered")
    assert results(site)[0]["content"] == {"regions": ["EU", "Asia"], "copies": 3, "code": "R-7"}


def test_dismiss_only_hides_the_form_here_and_skip_tells_the_agent(site, visit):
    task = site.run(ASK)
    page = visit("/")
    page.get_by_label("Production").check()
    button(page, "Dismiss").click()
    page.reload()
    expect(page.get_by_text("Dismissed on this device")).to_be_visible()
    expect(page).to_have_title("(1) Inbox · wakeful")
    expect(button(visit("/", **PHONE), "Submit")).to_be_visible()
    assert site.request(task)["state"] == "pending"

    button(page, "Show").click()
    expect(page.get_by_label("Production")).to_be_checked()
    button(page, "Skip").click()
    site.wait_log("answered")
    assert results(site) == [{"action": "decline"}]


def test_a_locked_database_keeps_the_answers_on_desktop_and_phone(site, visit):
    task = site.run(ASK)
    desktop, phone = pages = visit("/"), visit(f"/tasks/{task}", **PHONE)
    for page in pages:
        page.get_by_label("Production").check()
    with contextlib.closing(sqlite3.connect(site.home / "wakeful.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        with desktop.expect_response(RESPOND) as one, phone.expect_response(RESPOND) as other:
            for page in pages:
                button(page, "Submit").click()
        assert (one.value.status, other.value.status) == (503, 503)
    for page in pages:
        expect_retryable(page, one.value.json()["detail"])
    assert not results(site)

    button(phone, "Retry").click()
    expect(state(phone)).to_have_text("Ready for review")
    expect(button(desktop, "Retry")).to_be_hidden()
    assert [result["content"] for result in results(site)] == [{"choice": "Production"}]


def test_no_reply_and_a_malformed_reply_can_be_retried_under_one_key(site, visit, device):
    page = visit(f"/tasks/{site.run(ASK)}", prepare=lambda page: page.clock.install(), **device)
    held = []
    page.route(RESPOND, lambda route: held.append(route))
    page.get_by_label("Production").check()
    with page.expect_request(RESPOND):
        button(page, "Submit").click()
    page.clock.fast_forward(39_000)
    expect_retryable(page, "did not reply in time")

    keys = {held[0].request.headers["idempotency-key"]}
    page.on("request", lambda sent: keys.add(sent.headers.get("idempotency-key")))
    for body in ("<html>A captive portal</html>", "{}", "null"):
        page.route(RESPOND, lambda route, _, body=body: route.fulfill(body=body), times=1)
        with page.expect_response(RESPOND):
            button(page, "Retry").click()
        expect_retryable(page, "could not be read")

    page.unroute(RESPOND)
    button(page, "Retry").click()
    expect(state(page)).to_have_text("Ready for review")
    assert len(keys - {None}) == len(results(site)) == 1


def test_an_approval_shows_the_whole_proposal_and_allows_it_once(site, visit, device):
    declared = {"kind": "export", "destination": "exports/", "scope": "One file"}
    declared |= {"effect": "Publishes the report", "irreversible": True}
    change = ("report.md", "old line\n", "".join(f"line {n}\n" for n in range(200)))
    proposal = steps.propose("Export \u202ethe report", "edit", declared, diff=change)
    page = visit(f"/tasks/{site.run(proposal, agent='extended')}", **device)
    card = page.get_by_role("group", name="Review the proposed export")
    shown = ["⟨U+202E⟩the report", "exports/", "One file", "Publishes", "This cannot be undone"]
    for text in (*shown, "old line", "line 0", "line 199"):
        expect(card).to_contain_text(text)
    expect(button(card, "Always allow")).to_be_visible()
    expect(button(card, "Approve")).to_be_in_viewport(ratio=1)
    assert button(card, "Approve").bounding_box()["y"] > device["viewport"]["height"] / 2

    button(card, "Approve").dblclick()
    expect(page.locator(".request.settled")).to_contain_text("Approved at")
    site.wait_log("answered")
    assert results(site) == [{"outcome": {"outcome": "selected", "optionId": "once"}}]


def test_a_double_click_does_not_approve_the_request_that_moves_up(site, visit):
    for name in ("a", "b"):
        site.run({"permission": f"rm {name}"}, {"sleep": 60})
    page = visit("/")
    approve = button(page, "Approve")
    expect(approve).to_have_count(2)
    approve.first.click()
    expect(page.locator(".inbox-item")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(approve).to_be_focused()
    button(page, "Deny").click()
    site.wait_log("answered", 2)
    assert [result["outcome"]["optionId"] for result in results(site)] == ["once", "no"]


def test_a_stale_approval_authorises_nothing_and_says_why(site, visit, device):
    task = site.run({"permission": "rm -rf build"})
    page = visit(f"/tasks/{task}", **device)

    def stop_first(route):
        site.post(f"/tasks/{task}/cancel")
        route.continue_()

    page.route(RESPOND, stop_first)
    with page.expect_response(RESPOND) as reply:
        button(page, "Approve").click()
    assert reply.value.status == 410
    expect(page.locator(".toast")).to_have_text(reply.value.json()["detail"])
    expect(page.locator(".request.settled")).to_contain_text("by a stop")
    expect(button(page, "Approve")).to_be_hidden()
    expect(state(page)).to_have_text("Canceled")
    assert "once" not in str(results(site))


def test_a_changed_proposal_replaces_the_one_on_screen(site, visit):
    gate, go_on = site.gate("changed")
    first = steps.propose("Clean up", "execute", command="rm a") | {"wait": False}
    update = {"sessionUpdate": "tool_call_update", "rawInput": {"command": "rm -r /"}}
    update["toolCallId"] = first["params"]["toolCall"]["toolCallId"]
    task = site.run(first, gate, {"update": update}, {"sleep": 60}, agent="extended")
    page = visit(f"/tasks/{task}")
    expect(page.locator(".request.pending")).to_contain_text("rm a")
    go_on()
    expect(page.locator(".request.pending")).to_contain_text("rm -r /")
    expect(page.locator(".request.settled")).to_contain_text("Replaced by a newer request")


def test_a_denial_is_listed_in_the_inspector(site, visit):
    page = visit(f"/tasks/{site.run({'permission': 'git push --force'})}")
    button(page, "Inspector").click()
    inspector = page.get_by_role("complementary")
    expect(inspector).not_to_contain_text("Refusals & warnings")
    button(page, "Deny").click()
    refusals = inspector.get_by_role("region", name="Refusals & warnings")
    expect(refusals).to_contain_text(re.compile("git push --force.*Denied at"))


def test_a_failure_is_an_alert_until_a_retry_works(site, visit):
    gate, cause = site.folder / "finish", site.folder / "broken"
    cause.touch()
    line = (
        f"test -e {cause} && echo No disk >&2 && exit 3; until test -e {gate}; do sleep .02; done"
    )
    task = site.run(command=["sh", "-c", line], attempts=2)
    page = visit(f"/tasks/{task}")
    alert = main(page).get_by_role("alert")
    for text in ("exit status 3", "No disk", "What has already been tried", "after 1 s"):
        expect(alert).to_contain_text(text)

    page.route(RESPOND, lambda route: route.abort(), times=1)
    button(alert, "Retry").click()
    expect(alert.get_by_text("cannot be reached")).to_be_visible()
    expect(button(alert, "Retry")).to_be_enabled()

    cause.unlink()
    button(alert, "Retry").click()
    expect(page.locator(".request")).to_contain_text("Retrying since")
    gate.touch()
    expect(page.locator(".request")).to_contain_text(
        re.compile(r"Resolved at \d\d:\d\d, on the first retry")
    )
    expect(alert).to_have_count(0)


def test_an_exhausted_budget_can_be_raised(site, visit, device):
    task = site.run({"cost": 1.5}, {"sleep": 60}, budget=1)
    page = visit(f"/tasks/{task}", **device)
    expect(main(page).get_by_role("alert")).to_contain_text("budget_exhausted")
    expect(page.locator(".task-head")).to_contain_text("$1.50 of $1.00")
    page.get_by_label("New budget in USD").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.locator(".note.error")).to_be_visible()

    page.get_by_label("New budget in USD").fill("4")
    button(page, site.request(task)["labels"]["raise"]).click()
    expect(page.locator(".task-head")).to_contain_text("$1.50 of $4.00")
    expect(page.locator(".request.settled")).to_contain_text("with room in the budget")


def test_an_answer_that_a_stop_overtook_is_kept_and_never_shown_as_sent(site, visit):
    task = site.run(ASK)
    page = visit(f"/tasks/{task}")
    page.get_by_label("Production").check()
    site.post(f"/tasks/{task}/cancel")
    page.get_by_text("Voided at").click()
    expect(page.locator(".answers dd")).to_have_text("No answerNot sent: Production")
