"""Signing in, the new-task form, the board, usage, settings and shortcuts."""

import json
import re

from playwright.sync_api import expect

from tests.support.waiting import until
from tests.web.browser import PHONE
from tests.web.looking import button, connected, from_menu, main, state, violations


def test_a_link_signs_one_browser_in_and_revoking_signs_it_out(site, visit):
    admin = visit("/settings")
    button(admin, "Pair a device").click()
    expect(admin.get_by_role("img", name="QR code")).to_be_visible()
    link = admin.get_by_role("dialog").get_by_role("textbox").input_value()

    phone = visit(link, token="expired", **PHONE)
    expect(connected(phone).get_by_role("heading", name="Inbox")).to_be_visible()
    expect(phone).to_have_url("/")
    late = visit(link, token="expired")
    expect(late.get_by_role("alert")).to_be_visible()
    expect(late.get_by_role("heading", name="Sign in")).to_be_visible()
    assert not violations(late)

    button(admin, "Close").click()
    button(admin, "Revoke Chrome on Linux").click()
    button(admin.get_by_role("dialog"), "Revoke").click()
    expect(button(admin, "Revoke Chrome on Linux")).to_have_count(0)
    site.run(start=False)
    expect(phone.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_pasted_token_signs_in_with_its_own_scopes(site, visit):
    site.run({"permission": "make install"})
    page = visit("/", token="expired")
    page.get_by_label("paste a sign-in link").fill("wrong")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("paste a sign-in link").fill(site.post("/tokens", scopes=["read"])["token"])
    button(page, "Sign in").click()
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("decide")

    page.get_by_role("link", name="Settings").click()
    button(page, "Sign out").click()
    button(page.get_by_role("dialog"), "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_the_form_starts_a_task_and_loses_nothing_to_an_error(site, visit):
    page = visit("/", **PHONE)
    button(page, "Start a task").click()
    page.get_by_label("Prompt").fill("Tidy up")
    page.get_by_role("combobox", name="Agent").select_option("scripted")
    page.get_by_label("Folder", exact=True).fill(str(site.work / "missing"))
    page.get_by_label("Budget").fill("2.5")
    button(page, "Start task").click()
    expect(page.get_by_role("alert")).to_contain_text("missing")

    page.reload()
    button(page, "New task").click()
    page.get_by_label("Folder", exact=True).fill(str(site.work))
    button(page, "Start task").dblclick()
    expect(state(page)).to_have_text("Ready for review")
    (task,) = site.get("/tasks")["items"]
    assert (task["agent"], task["budget"], task["title"]) == ("scripted", 2.5, "Tidy up")


def test_a_plain_command_can_wait_to_be_started(site, visit):
    page = connected(visit("/"))
    page.keyboard.press("c")
    page.get_by_role("combobox", name="Agent").select_option("Plain command")
    page.get_by_role("textbox", name="Command").fill("echo $((6 * 7))")
    page.get_by_label("Folder", exact=True).fill(str(site.work))
    page.get_by_text("More options").click()
    page.get_by_label("Keep it waiting").check()
    button(page, "Create task").click()
    expect(state(page)).to_have_text("Waiting to start")
    button(page, "Start").click()
    expect(page.locator(".output")).to_have_text("42")
    expect(state(page)).to_have_text("Completed")


def test_the_board_filters_searches_and_archives(site, visit):
    found = site.run({"cost": 0.5}, {"say": "A walrus appears"}, title="Zoo")
    nap = site.run(command=["sleep", "60"], title="Nap")
    page = visit("/tasks")
    cards = main(page).get_by_role("link")
    words = r"Ready for reviewReview the result, then accept it.*\$0\.50"
    expect(page.locator(".lane", has_text="Ready for review 1")).to_contain_text(re.compile(words))
    expect(cards.filter(has_text="Nap").get_by_role("img")).to_have_accessible_name("Cost unknown")
    page.get_by_label("Agent").select_option("command")
    expect(cards.locator(".card-title")).to_have_text(["Nap"])

    page.get_by_label("Agent").select_option("All agents")
    page.get_by_role("searchbox").fill("walrus")
    expect(cards.locator(".card-title")).to_have_text(["Zoo"])
    cards.click()
    from_menu(page, "Archive")
    site.wait(found, lambda task: task["archived"])
    page.go_back()
    expect(cards).to_contain_text(["Archived"])
    page.get_by_role("searchbox").fill("")
    expect(cards.locator(".card-title")).to_have_text(["Nap"])
    page.get_by_label("Archived").check()
    expect(cards.filter(has_text="Zoo").first).to_be_visible()
    expect(main(page).locator(f"[href$='{nap}']")).to_have_count(0)


def test_usage_draws_what_the_server_reports(site, visit):
    site.wait(site.run({"cost": 2}, agent="extended"), "review")
    site.wait(site.run(agent="extended"), "review")
    page = visit("/usage")
    cells = page.get_by_role("row").filter(has_text="extended").get_by_role("cell")
    expect(cells).to_contain_text(["2", "$2.00", "50%"])
    page.get_by_role("radio", name="7 days").check()
    expect(page.locator(".bars > div")).to_have_count(7)
    expect(page.locator(".bars > div[title*='extended: $2.00'] span").first).to_be_visible()


def test_shortcuts_go_everywhere_and_can_be_turned_off(site, visit):
    older, newer = (site.run(start=False) for _ in range(2))
    page = connected(visit("/"))
    page.keyboard.type("gb")
    expect(main(page).get_by_role("link")).to_have_count(2)
    page.keyboard.type("j\n")
    expect(page).to_have_url(f"/tasks/{newer}")
    page.keyboard.press("j")
    expect(page).to_have_url(f"/tasks/{older}")
    page.keyboard.type("/gs")
    expect(page.get_by_role("searchbox")).to_have_value("gs")

    page.get_by_role("searchbox").blur()
    page.keyboard.press("?")
    page.get_by_role("dialog", name="Keyboard shortcuts").get_by_role("checkbox").uncheck()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.type("gi")
    expect(page.get_by_role("heading", name="Board")).to_be_visible()


def test_appearance_is_chosen_once_for_every_tab(site, visit):
    page = visit("/settings", color_scheme="light")
    other = page.context.new_page()
    other.goto("/")
    page.get_by_role("radio", name="Dark").check()
    expect(other.locator("html")).to_have_css("background-color", "rgb(20, 21, 24)")
    page.get_by_role("radio", name="System").check()
    expect(other.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_browser_notifies_of_a_new_question(site, visit):
    site.wait(site.run(title="Known before"), "review")
    page = connected(visit("/settings", permissions=["notifications"]))
    with page.context.expect_event("serviceworker") as worker:
        page.get_by_label("Notify me").check()
    # Under automation every page has the focus.
    worker.value.evaluate(
        "Object.defineProperty(WindowClient.prototype, 'focused', {value: false})"
    )
    site.run({"ask": "Which one?", "options": ["A secret"]}, title="Choose")
    listed = "registration.getNotifications().then(all => all.map(n => [n.title, n.body]))"
    shown = until(lambda: worker.value.evaluate(listed), "a notification", 10)
    assert shown == [["Choose", "Needs your answer: Which one?"]]


def test_the_page_can_be_installed(site, visit):
    page = connected(visit("/", **PHONE))
    session = page.context.new_cdp_session(page)
    errors = session.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    assert '"standalone"' in session.send("Page.getAppManifest")["data"]


def test_the_form_offers_the_servers_runners(site, visit):
    info = json.dumps(site.get("/server") | {"runners": ["box"]})
    hello = f"event: hello\ndata: {info}\n\n"
    page = visit("/", prepare=lambda page: page.route("**/stream", lambda r: r.fulfill(body=hello)))
    button(page, "New task").click()
    page.get_by_label("Prompt").fill("Tidy up")
    page.get_by_role("combobox", name="Agent").select_option("scripted")
    page.get_by_label("Folder", exact=True).fill(str(site.work))
    page.get_by_label("Work in the folder itself").check()
    page.get_by_label("Runs on").select_option("box")
    expect(page.get_by_label("Work in the folder itself")).to_be_hidden()
    with page.expect_response("**/api/v1/tasks") as reply:
        button(page, "Start task").click()
    assert (
        reply.value.request.post_data_json.items() >= {"runner": "box", "in_place": False}.items()
    )
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("box")
