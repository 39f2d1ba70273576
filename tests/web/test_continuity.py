"""What a task's page says after the server has restarted, in both appearances and at both sizes."""

import signal

import pytest
from playwright.sync_api import expect

from tests.web.browser import DESKTOP, PHONE, signed_in
from tests.web.looking import button, connected, state, tab, violations

LINE = "Server restarted · Task still running"
UNCERTAIN = "Task connection is uncertain"
NO_CAPTURE = "Output capture stopped"
NO_INPUT = "Messages can no longer be delivered"
STARTED = "Observing server started at"
WAIT = {"sleep": 600}


@pytest.fixture(scope="module")
def tasks(running):
    """Real tasks, each in its own condition after a real `kill -9`."""
    gate, finish = running.gate()
    ids = {name: running.run(WAIT) for name in ("surviving", "uncertain")}
    ids["completed"] = running.run(gate)
    for name, descriptors in {"capture lost": "1", "input lost": "0", "both lost": "0 1"}.items():
        ids[name] = running.run(agent="extended", prompt=f"CLOSE {descriptors}")
    running.wait_log("prompt", 3)
    running.wait(ids["both lost"], lambda task: len(task["warnings"]) == 2)
    running.signal(ids["uncertain"], "keeper", signal.SIGSTOP)
    running.restart()

    running.wait(ids["completed"], lambda task: task["continuity"])
    finish()
    running.wait(ids["completed"], "review")
    running.post(f"/tasks/{ids['completed']}/accept")
    ids["no restart"] = running.run(WAIT)
    running.wait(ids["uncertain"], lambda task: task["warnings"])
    return ids


@pytest.fixture(
    scope="module",
    params=[("light", DESKTOP), ("dark", DESKTOP), ("light", PHONE), ("dark", PHONE)],
    ids=["light-desktop", "dark-desktop", "light-phone", "dark-phone"],
)
def page(browser, running, tasks, request):
    scheme, device = request.param
    options = {
        "color_scheme": scheme,
        "timezone_id": "Asia/Kolkata",
        "reduced_motion": "reduce",
        **device,
    }
    with signed_in(browser, running.url, running.token, **options) as profile:
        page = profile.new_page()
        page.goto("/tasks")
        expect(connected(page).locator("html")).to_have_attribute("data-theme", scheme)
        yield page


@pytest.fixture
def show(page, tasks):
    def go(name):
        page.evaluate(
            "path => { history.pushState(null, '', path); dispatchEvent(new Event('popstate')) }",
            f"/tasks/{tasks[name]}",
        )
        expect(page.get_by_role("tablist")).to_be_visible()
        return page

    yield go
    page.unroute_all(behavior="wait")
    if button(page, "Close the inspector").is_visible():
        button(page, "Close the inspector").click()


def supervision(page):
    page.get_by_role("button", name="Inspector").click()
    section = page.get_by_role("region", name="Supervision")
    if not section.is_visible():
        page.get_by_text("Technical info").click()
    expect(section).to_be_visible()
    return section


def expect_quiet(page):
    expect(page.locator(".restart-row")).to_have_count(0)
    expect(page.get_by_text("Refusals & warnings")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_no_restart(show):
    page = show("no restart")
    expect(supervision(page)).to_contain_text("alive")
    expect(page.get_by_role("list", name="History")).to_have_count(0)
    expect_quiet(page)


def test_surviving(show):
    page = show("surviving")
    row = page.locator(".restart-row")
    expect(row).to_have_text(f"{LINE}Details")
    expect(row).to_have_css("font-size", "12px")
    expect(row).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    secondary = page.locator(".task-meta").evaluate("e => getComputedStyle(e).color")
    expect(row.locator(".icon-restart")).to_have_css("color", secondary)
    expect(page.locator(".task-head + .restart-row + [role=tablist]")).to_be_visible()
    expect(state(page)).to_have_text("Running")
    expect(button(page, "Inspector")).to_have_text("")
    expect(page).to_have_title(f"{page.locator('h1').inner_text()} · wakeful")
    expect(page.locator("body")).not_to_contain_text("pid")


def test_details_open(show, running, tasks):
    page = show("surviving")
    button(page, "Details").press("Enter")
    section = page.get_by_role("region", name="Supervision")
    expect(section).to_be_focused()
    assert page.get_by_role("complementary").bounding_box()["width"] == 288
    (entry,) = running.task(tasks["surviving"])["supervision"]["history"]
    local = page.evaluate("at => new Date(at).toTimeString().slice(0, 8)", entry["started_at"])
    for text in ("Current server", STARTED, local, f"pid {running.process.pid}"):
        expect(section.get_by_role("listitem")).to_contain_text(text)
    expect(page.get_by_text("Refusals & warnings")).to_have_count(0)
    assert not violations(page)

    page.keyboard.press("Escape")
    expect(button(page, "Details")).to_be_focused()


@pytest.mark.parametrize(
    ("name", "warnings"),
    [
        ("uncertain", [UNCERTAIN]),
        ("capture lost", [NO_CAPTURE]),
        ("input lost", [NO_INPUT]),
        ("both lost", [NO_CAPTURE, NO_INPUT]),
    ],
    ids=["uncertain", "capture lost", "input lost", "both lost"],
)
def test_warnings_replace_the_line(show, name, warnings):
    page = show(name)
    expect(page.locator(".restart-row")).to_have_text(" · ".join(warnings) + "Details")
    expect(page.locator("#inspect")).to_have_text(str(len(warnings)))
    button(page, "Details").click()
    section = page.get_by_role("region", name="Refusals & warnings")
    expect(section).to_be_focused()
    expect(section.get_by_role("listitem")).to_have_text(warnings)


def test_completed(show):
    page = show("completed")
    expect(state(page)).to_have_text("Completed")
    tab(page, "Summary").click()
    expect(supervision(page).get_by_role("listitem")).to_contain_text([STARTED])
    expect(page.locator("body")).not_to_contain_text("still running")
    expect_quiet(page)


# Today's server never sends these, so its reply is rewritten on the way.
OBSERVER = {"label": "Current server", "started_label": STARTED, "identity": {"pid": 7}}
POOR_EVIDENCE = {
    "evidence absent": (None, "No process has been recorded"),
    "older keeper": ({"keeper": {"pid": 7}, "liveness": "alive", "history": None}, "pid 7"),
    "invalid time": ({"history": [{**OBSERVER, "started_at": "soon"}]}, "Current server"),
}


@pytest.mark.parametrize("name", POOR_EVIDENCE)
def test_poor_evidence_gives_no_line_and_no_error(page, show, running, tasks, name):
    evidence, shown = POOR_EVIDENCE[name]
    tasks[name] = running.run(WAIT, start=False)
    view = running.task(tasks[name]) | {"supervision": evidence, "revision": 10**6, "title": name}
    page.route(f"**/api/v1/tasks/{tasks[name]}", lambda route: route.fulfill(json=view))
    expect(show(name).locator("h1")).to_have_text(name)
    section = supervision(page)
    expect(section).to_contain_text(shown)
    expect(section).not_to_contain_text(STARTED)
    expect_quiet(page)
