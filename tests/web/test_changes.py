"""Reviewing a task's changes to a repository."""

import pytest
from playwright.sync_api import expect

from tests.support.server import script
from tests.web.browser import PHONE, git, repository
from tests.web.looking import button, main, state

FILES = {"app.py": "def answer():\n    return 41\n", "old name.txt": "kept\n" * 5}
EDIT = "sed -i s/41/42/ app.py; mv 'old name.txt' 'néw & name.txt'; printf '\\0' > data.bin"


@pytest.fixture
def checkout(tmp_path):
    return repository(tmp_path / "checkout", FILES)


def test_comments_on_lines_reach_the_agent_as_one_message(site, visit, checkout):
    task = site.run({"shell": EDIT}, cwd=str(checkout))
    page = visit(f"/tasks/{task}", **PHONE)
    button(page, "Review changes").click()
    for text in ("3 files changed", "old name.txt → néw & name.txt", "A binary file"):
        expect(page.locator(".changes")).to_contain_text(text)
    expect(page.locator(".diff-row.add .t-num")).to_have_text("42")

    button(page, "Comment on line 2").click()
    page.keyboard.type("Why 42?")
    button(page, "Comment on line 1").focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("This was right")
    page.reload()
    expect(page.get_by_text("2 comments not yet sent")).to_be_visible()
    button(page, "Send to the agent").click()

    _, message = (prompt["text"] for prompt in site.wait_log("prompt", 2))
    assert all(text in message for text in ("Why 42?", "return 42", "This was right", "return 41"))
    expect(page.locator(".comment")).to_have_count(0)


def test_a_merge_takes_only_what_was_on_screen(site, visit, checkout):
    task = site.run({"shell": EDIT}, cwd=str(checkout))
    workspace = site.wait(task, "review")["workspace"]["path"]
    page = visit(f"/tasks/{task}?tab=changes")
    expect(page.locator(".changes")).to_contain_text("3 files changed")
    (checkout / workspace / "late.txt").write_text("unseen\n")
    button(page, "Accept and merge").click()
    expect(page.get_by_role("alert")).to_be_visible()
    assert (checkout / "app.py").read_text() == FILES["app.py"]

    button(page, "Show the latest").click()
    expect(page.locator(".changes")).to_contain_text("unseen")
    button(page, "Accept and merge").click()
    expect(state(page)).to_have_text("Completed")
    assert git(checkout, "show", "main:late.txt") == "unseen\n"


def test_a_conflict_becomes_a_failure_that_can_be_handed_to_the_agent(site, visit, checkout):
    task = site.run({"shell": EDIT}, cwd=str(checkout))
    site.wait(task, "review")
    (checkout / "app.py").write_text("def answer():\n    return 43\n")
    git(checkout, "commit", "-am", "Disagree")
    page = visit(f"/tasks/{task}?tab=changes")
    button(page, "Accept and merge").click()
    button(page, "Go to the request").click()
    button(main(page), site.request(task)["labels"]["hand_over"]).click()
    assert "app.py" in site.wait_log("prompt", 2)[1]["text"]


def test_the_form_can_keep_a_task_in_place(site, visit, checkout):
    page = visit("/")
    button(page, "New task").click()
    page.get_by_label("Prompt").fill(script({"shell": EDIT}))
    page.get_by_role("combobox", name="Agent").select_option("scripted")
    page.get_by_label("Folder", exact=True).fill(str(checkout))
    page.get_by_label("Work in the folder itself").check()
    button(page, "Start task").click()
    expect(state(page)).to_have_text("Ready for review")
    expect(page.get_by_role("tab")).to_have_text(["Activity", "Summary", "Prompt"])
    assert "42" in (checkout / "app.py").read_text()


def test_a_large_diff_is_drawn_only_as_far_as_it_is_read(site, visit, checkout):
    write = "seq 20000 > a.txt; for n in $(seq 100 399); do seq 50 > f$n.txt; done"
    task = site.run({"shell": write}, cwd=str(checkout))
    site.wait(task, "review")
    page = visit(f"/tasks/{task}?tab=changes")
    expect(page.locator(".changes")).to_contain_text("301 files changed")
    expect(page.locator(".diff-row")).to_have_count(500)
    last = page.locator(".file", has_text="f298.txt")
    last.scroll_into_view_if_needed()
    expect(last.locator(".diff-row.add")).to_have_count(50)
    assert page.locator(".diff-row").count() < 1000
