"""The page's weight and speed, in Chromium against a real server.

    python -m benchmarks.page [--runs 5] [--tasks 1000] [--events 100000]

Each time is from the start of navigation to the frame after the thing is in the page, in a new
browser profile with an empty cache. Exits 1 if a median misses its target.
"""

import argparse
import contextlib
import statistics
import sys
import tempfile

from tests.support.server import Server
from tests.web.browser import DESKTOP, PHONE, chromium, repository, signed_in

SLOW_LINK = {
    "offline": False,
    "latency": 60,
    "downloadThroughput": 10e6 / 8,
    "uploadThroughput": 10e6 / 8,
}
WATCH = """window.shown = new Promise(resolve => {
    new MutationObserver((_, observer) => {
        if (!document.querySelector(%r)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    }).observe(document, { childList: true, subtree: true });
})"""
SCRIPT_BYTES = """performance.getEntriesByType("resource")
    .filter(file => file.name.endsWith(".js") && file.startTime < %f)
    .reduce((sum, file) => sum + file.transferSize, 0)"""


def populate(server, tasks, events):
    """Tasks that wait to start, ten that ask a question, a long one and one with a large diff."""
    long = server.run({"tools": events}, {"say": "The end."})
    write = "for n in $(seq 500); do seq 200 | sed 's/.*/value_& = f(&)/' > f$n.py; done"
    checkout = repository(server.work / "checkout", {"README": "Example\n"})
    changed = server.run({"shell": write}, cwd=str(checkout))
    for task in (long, changed):
        done = server.wait(task, lambda now: now["state"] in ("review", "failed"), 120)
        assert done["state"] == "review", server.errors()
    for number in range(tasks - 12):
        server.run(title=f"Task number {number}", start=False)
    for _ in range(10):
        server.request(server.run({"ask": "Where to?", "options": ["Staging", "Production"]}))
    return long, changed


def load(browser, server, path, selector, device, link=None, then=None):
    """Seconds until `selector` is drawn, KB of script until then, and KB of script in all."""
    with signed_in(browser, server.url, server.token, **device) as profile:
        page = profile.new_page()
        # A new tab's process takes a while to start, which is not the page's doing.
        page.goto("/healthz")
        if link:
            session = profile.new_cdp_session(page)
            session.send("Network.enable")
            session.send("Network.emulateNetworkConditions", link)
        page.add_init_script(WATCH % selector)
        page.goto(path, wait_until="commit")
        began = 0
        if then:
            page.locator(then).wait_for()
            page.wait_for_timeout(1000)
            began = page.locator(then).evaluate("link => (link.click(), performance.now())")
        shown = page.evaluate("shown")
        page.wait_for_timeout(1000)
        sent = [page.evaluate(SCRIPT_BYTES % until) / 1000 for until in (shown, 1e9)]
        return (shown - began) / 1000, *sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args()

    with (
        chromium() as browser,
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Server(folder)) as server,
    ):
        long, changed = populate(server.start(), options.tasks, options.events)

        def medians(*arguments, **more):
            runs = [load(browser, server, *arguments, **more) for _ in range(options.runs)]
            return [statistics.median(column) for column in zip(*runs, strict=True)]

        card, first_script, all_script = medians("/", ".inbox-item", PHONE, SLOW_LINK)
        board, *_ = medians("/tasks", ".lane .card", PHONE, SLOW_LINK)
        by_link, *_ = medians(f"/tasks/{long}", ".feed > .markdown", DESKTOP)
        by_click, *_ = medians("/", ".feed > .markdown", DESKTOP, then=f"main [href$='{long}']")
        diff, *_ = medians(f"/tasks/{changed}?tab=changes", ".file .diff-row", DESKTOP)

    phone = f"on a phone (10 Mbit/s, 60 ms), {options.tasks:,} tasks"
    task = f"Opening a task of {options.events:,} events"
    rows = [
        ("JavaScript sent before the first card", first_script, "KB", 100),
        ("The same, with what is fetched ahead afterwards", all_script, "KB", 100),
        (f"First card of the inbox {phone}", card, "s", 0.7),
        (f"First card of the board {phone}", board, "s", 0.7),
        (f"{task}, by its address", by_link, "s", 0.3),
        (f"{task}, from the inbox", by_click, "s", 0.3),
        ("First lines of a diff of 500 files and 100,000 lines", diff, "s", None),
    ]
    print("| Measure | Median | Target |\n|---|---|---|")
    for name, value, unit, target in rows:
        print(f"| {name} | {value:.3g} {unit} | {f'{target} {unit}' if target else ''} |")
    sys.exit(any(target and value > target for _, value, _, target in rows))


if __name__ == "__main__":
    main()
