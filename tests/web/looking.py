"""Ways to find things in the page as a person would, and checks that hold on every screen."""

from playwright.sync_api import expect

from tests.web.browser import WEB

OFFLINE = "Cannot reach the server"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def tab(page, name):
    return page.get_by_role("tab", name=name, exact=True)


def main(page):
    return page.get_by_role("main")


def state(page):
    """The indicator in a task's header."""
    return page.locator(".task-head .indicator")


def from_menu(page, item):
    button(page, "More actions").click()
    page.get_by_role("menuitem", name=item).click()


def connected(page):
    expect(page.locator(".app")).to_have_attribute("data-connection", "live")
    return page


def violations(page):
    """What axe finds, by WCAG 2.2 AA and its own best practices."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((WEB / "node_modules/axe-core/axe.min.js").read_text() + ";0")
    options = {"rules": {"target-size": {"enabled": True}}, "resultTypes": ["violations"]}
    found = page.evaluate("o => axe.run({ ...o, preload: false }).then(r => r.violations)", options)
    return [
        (rule["id"], node["html"], node["failureSummary"])
        for rule in found
        for node in rule["nodes"]
    ]


def overflowing(page):
    """Elements that reach past the side of the screen, other than in a table that scrolls."""
    return page.evaluate(
        """[...document.querySelectorAll("body *:not(.scrolls *, .clipped *, .icon *)")]
            .filter(e => e.checkVisibility({ visibilityProperty: true }))
            .filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1)
            .map(e => e.outerHTML.slice(0, 120))"""
    )


def small_targets(page):
    """Controls under 44 px, other than links in running text and the lines of a diff."""
    return page.evaluate(
        """[...document.querySelectorAll("a, button, summary, select, textarea, input")]
            .filter(e => !e.matches(".markdown a, .gutter, .skip"))
            .filter(e => e.checkVisibility({ visibilityProperty: true }))
            .map(e => e.closest("label, .inbox-head") ?? e)
            .filter(e => Math.min(e.offsetWidth, e.offsetHeight) < 44)
            .map(e => e.outerHTML.slice(0, 120))"""
    )
