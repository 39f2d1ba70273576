import pytest
from playwright.sync_api import expect

from tests.support.server import Server
from tests.web.browser import DESKTOP, PHONE, agent_config, chromium, signed_in

expect.set_options(timeout=15_000)


# Not for the whole session: Playwright keeps an event loop running in this thread.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def running(browser, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("web"))
    server.configure("max_running = 100\n" + agent_config(server, "extended"))
    yield from server.as_fixture()


@pytest.fixture
def site(running):
    """The module's server, with no task in sight. A test may restart it."""
    yield running
    if running.process.poll() is not None:
        running.start()
    for task in running.get("/tasks", limit=1000)["items"]:
        running.post(f"/tasks/{task['id']}/cancel")
        running.wait(task["id"], lambda now: now["state"] in ("completed", "failed", "canceled"))
        running.http.post(f"/tasks/{task['id']}/archive", json={})
    for log in running.logs.iterdir():
        log.unlink()


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def device(request):
    return request.param


@pytest.fixture
def visit(browser, request):
    """Opens a path in a new, signed-in profile. Any error in its console fails the test."""
    profiles, faults = [], []

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def open_path(path, url=None, server=None, prepare=None, **options):
        server = server or request.getfixturevalue("site")
        token = options.pop("token", server.token)
        options.setdefault("reduced_motion", "reduce")  # Drawing a spinner is work for the CPU.
        profile = signed_in(browser, url or server.url, token, **options)
        profiles.append(profile)
        profile.set_default_timeout(15_000)
        profile.on("weberror", lambda error: faults.append(error.error))
        profile.on("console", note)
        page = profile.new_page()
        if prepare:
            prepare(page)
        page.goto(path)
        return page

    yield open_path
    for profile in profiles:
        profile.close()
    assert not faults
