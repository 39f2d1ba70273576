"""Lost streams, restarts, interruptions and many tabs."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support.waiting import until
from tests.web.browser import PHONE
from tests.web.looking import OFFLINE, button, connected, main, state, tab
from tests.web.relay import Relay

INTERRUPTED = "Interrupted by restart"


@pytest.fixture
def relay(site):
    with contextlib.closing(Relay(site)) as relay:
        yield relay


def test_a_task_that_ends_while_the_stream_is_cut_is_shown_whole(site, visit, relay, device):
    gate, go_on = site.gate(f"cut-{device['viewport']['width']}")
    task = site.run({"say": "Before the cut, "}, gate, {"say": "and after it."}, {"tools": 1200})
    page = connected(visit(f"/tasks/{task}", relay.url, reduced_motion="no-preference", **device))
    expect(main(page)).to_contain_text("Before the cut,")
    assert page.evaluate("document.getAnimations().length") > 0
    page.get_by_label("Message").fill("A draft")

    relay.cut()
    expect(page.get_by_role("alert")).to_contain_text(OFFLINE)
    expect(state(page)).to_have_text("Last seen running")
    assert page.evaluate("document.getAnimations().length") == 0
    button(page, "Send").click()
    expect(page.get_by_text("The server cannot be reached.")).to_be_visible()
    go_on()
    site.wait(task, "review")

    relay.mend()
    expect(state(page)).to_have_text("Ready for review")
    expect(main(page)).to_contain_text("Before the cut, and after it.")
    expect(main(page)).to_contain_text("1,200 tool calls")
    expect(page.get_by_text(OFFLINE)).to_be_hidden()
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("A draft")


def test_a_phone_that_slept_on_a_dead_link_catches_up(site, visit, relay):
    gone = site.run({"say": "Done."}, title="Accepted meanwhile")
    page = visit("/", relay.url, prepare=lambda page: page.clock.install(), **PHONE)
    expect(main(connected(page))).to_contain_text("Accepted meanwhile")
    relay.silence()
    site.post(f"/tasks/{gone}/accept")
    site.request(site.run({"ask": "Still there?", "options": ["Yes"]}))

    page.clock.fast_forward(15_000)
    expect(page.get_by_role("alert")).to_contain_text(OFFLINE)
    relay.mend()
    expect(page.get_by_role("radio", name="Yes")).to_be_visible()
    expect(main(page)).not_to_contain_text("Accepted meanwhile")


def test_eight_tabs_share_one_stream_and_outlive_the_one_that_held_it(site, visit, relay):
    task = site.run({"say": "Ready."})
    first = connected(visit("/", relay.url))
    others = [first.context.new_page() for _ in range(7)]
    for page in others:
        page.goto(f"/tasks/{task}")
        connected(page)
    until(lambda: relay.streams() == 1, "one stream")

    first.close()
    site.send(task, {"say": "Seen everywhere."})
    for page in others:
        expect(page.locator(".markdown").last).to_have_text("Seen everywhere.")
    until(lambda: relay.streams() == 1, "one stream")


def test_a_screen_first_opened_without_the_server_loads_when_it_is_back(site, visit, relay):
    page = connected(visit("/", relay.url))
    relay.cut()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("This will load as soon as the server is back")).to_be_visible()
    relay.mend()
    expect(page.get_by_role("heading", name="This device")).to_be_visible()


def test_a_restart_under_an_open_page_keeps_the_request_and_the_draft(site, visit, device):
    task = site.run({"ask": "Where to?", "options": ["Staging"]}, {"say": "On my way."})

    def spoil_fetching_ahead(page):
        page.route("**/assets/NewTask-*", lambda route: route.abort())

    page = visit(f"/tasks/{task}", prepare=spoil_fetching_ahead, **device)
    page.get_by_label("Staging").check()
    page.evaluate("window.sameDocument = true")
    site.kill()
    expect(page.get_by_text(OFFLINE)).to_be_visible()
    site.start()
    connected(page)
    button(page, "Submit").click()
    expect(page.locator(".markdown")).to_have_text("On my way.")
    assert page.evaluate("window.sameDocument")


def test_the_interruption_marker_lasts_until_the_agent_is_back(site, visit):
    task = site.run({"say": "Half way."}, {"sleep": 60}, title="Cut off")
    page, board, phone = visit(f"/tasks/{task}"), visit("/tasks"), visit("/tasks", **PHONE)
    expect(page.locator(".markdown")).to_have_text("Half way.")
    site.power_cut()
    site.start()

    places = [
        state(page),
        page.get_by_role("navigation").locator(".indicator"),
        main(board).locator(".indicator"),
        phone.get_by_role("navigation").locator(".indicator"),
    ]
    for place in places:
        expect(place).to_have_text(INTERRUPTED)
        expect(place).to_contain_class("tone-warning")
        expect(place.locator(".icon-interrupted")).to_be_visible()

    (site.logs / "refuse-load").touch()
    button(page, "Resume").click()
    expect(main(page).get_by_role("alert")).to_contain_text("session is damaged")
    page.reload()
    expect(state(page)).to_have_text(INTERRUPTED)

    (site.logs / "refuse-load").unlink()
    phone.get_by_role("navigation").get_by_role("link", name=INTERRUPTED).click()
    button(phone, "Resume").click()
    for place in [*places[:3], state(phone)]:
        expect(place).to_have_text("Needs your input")
    assert len(site.agent_log("prompt")) == 1

    button(phone, "Continue").click()
    expect(state(page)).to_have_text("Ready for review")
    tab(page, "Summary").click()
    expect(page.get_by_role("tabpanel", name="Summary")).to_contain_text("Noted.")
