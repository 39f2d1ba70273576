"""Every screen, checked by axe, for overflow, and on a phone for the size of its targets."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.support.server import Server
from tests.web import scene
from tests.web.browser import DESKTOP, PHONE
from tests.web.looking import button, overflowing, small_targets, tab, violations

SMALLEST = {**PHONE, "viewport": {"width": 320, "height": 568}}


@pytest.fixture(scope="module")
def day(browser, tmp_path_factory):
    with contextlib.closing(Server(tmp_path_factory.mktemp("day"))) as server:
        ids = scene.play(server)
        server.run(command=["sh", "-c", "echo No disk >&2; exit 3"], title="Unbroken" * 20)
        server.post(f"/tasks/{ids['working']}/messages", text="A queued message " * 20)
        yield server, ids


def screens(page, ids):
    """Go through the app, and name each screen once it is drawn."""

    def shows(name, selector):
        expect(page.locator(selector).first).to_be_visible()
        return name

    yield shows("inbox", ".inbox .failure")
    page.keyboard.type("c")
    page.get_by_text("More options").click()
    yield shows("new task", "dialog .stack")
    page.keyboard.press("Escape")
    page.keyboard.type("gu")
    yield shows("usage", ".bars")
    page.keyboard.type("gs")
    yield shows("settings", ".rows li")
    page.keyboard.type("gb")
    yield shows("board", ".lane .card")
    page.locator(f"main [href$={ids['working']!r}]").click()
    button(page, "More actions").click()
    yield shows("a running task and its menu", ".queue")
    page.go_back()
    page.locator(f"main [href$={ids['review']!r}]").click()
    page.get_by_text("3 tool calls").click()
    page.get_by_text("Write auth/limits.py").click()
    yield shows("activity", ".step-detail .diff")
    tab(page, "Summary").click()
    yield shows("summary", ".timeline")
    tab(page, "Changes").click()
    page.locator(".gutter").first.click()
    page.keyboard.type("A comment")
    yield shows("changes", ".unsent")


@pytest.mark.parametrize(
    ("scheme", "device"),
    [("light", DESKTOP), ("dark", DESKTOP), ("dark", PHONE), ("light", SMALLEST)],
    ids=["light-1280", "dark-1280", "dark-390", "light-320"],
)
def test_no_screen_has_a_fault(day, visit, scheme, device):
    server, ids = day
    page = visit("/", server=server, color_scheme=scheme, **device)
    checks = [overflowing]
    checks += [small_targets] if device is not DESKTOP else []
    checks += [violations] if device is not SMALLEST else []
    found = {(name, c.__name__): c(page) for name in screens(page, ids) for c in checks}
    assert not {where: faults for where, faults in found.items() if faults}
