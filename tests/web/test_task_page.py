"""A task's page: its feed, messages, summary, artifacts and keyboard."""

import base64
import json

from playwright.sync_api import expect

from tests.support.server import script
from tests.web import steps
from tests.web.browser import PHONE, WEB
from tests.web.looking import button, from_menu, main, state, tab

WAIT = {"sleep": 60}


def test_the_feed_streams_markdown_and_folds_tool_calls(site, visit):
    gate, go_on = site.gate("streams")
    task = site.run(
        steps.plan("Look", "Mend"),
        steps.think("Where is it?"),
        steps.tool("Run the tests", "execute", command="pytest", output="\x1b[31m1 failed\x1b[0m"),
        steps.tool("Edit a.py", "edit", diff=("a.py", "return 1\n", "return 2\n")),
        {"say": "It was **an off"},
        steps.progress(1, 4, "files"),
        gate,
        {"say": "-by-one** &amp; more.\n\n- [x] one\n- two"},
        steps.plan("Look", "Mend", done=2),
        agent="extended",
    )
    page = visit(f"/tasks/{task}")
    expect(main(page)).to_contain_text("1 of 4 · files")
    expect(page.locator(".step-detail")).to_have_count(0)
    page.get_by_text("2 tool calls").click()
    for title in ("Thinking", "Run the tests", "Edit a.py"):
        page.locator(".steps summary", has_text=title).click()
    expect(page.locator(".steps .output")).to_have_text("1 failed")
    expect(page.locator(".diff-row.add .t-kwd")).to_have_text("return")

    go_on()
    expect(page.locator(".feed > .markdown p")).to_have_text("It was an off-by-one & more.")
    expect(page.locator(".markdown strong")).to_have_text("an off-by-one")
    expect(page.locator(".plan")).to_contain_text("2 of 2 done")
    expect(page.locator(".thought")).to_contain_text("Where is it?")


def test_what_agents_and_people_write_stays_text(site, visit):
    markup = "<img src=x onerror=alert(1)><script>alert(1)</script>"
    reply = (
        f"{markup}\n\n![pixel](https://example.com/p.png) [run](javascript:alert(1)) "
        "[sly](&#106;avascript:alert(1)) [app](/settings) [docs](https://example.com/docs)"
    )
    task = site.run({"say": reply}, {"ask": markup, "options": [markup]}, title=markup)
    sent = []
    page = visit(
        f"/tasks/{task}", prepare=lambda page: page.on("request", lambda r: sent.append(r))
    )
    expect(page.get_by_role("radio", name=markup)).to_be_visible()
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator(".markdown")).to_contain_text(markup)
    expect(main(page).locator("img, script")).to_have_count(0)
    links = page.locator(".markdown a").evaluate_all("all => all.map(a => a.href)")
    assert links == ["https://example.com/p.png", "https://example.com/docs"]
    assert all(request.url.startswith(site.url) for request in sent)
    assert not page.context.cookies()


def test_a_long_task_opens_at_its_end_and_follows_until_the_reader_scrolls_up(site, visit):
    gate, go_on = site.gate("long")
    lines = "\n\n".join(f"Line {number}" for number in range(60))
    task = site.run({"say": "First words"}, {"tools": 700}, {"say": lines}, gate, {"say": " more"})
    site.wait(task, lambda _: "Line 59" in site.text(task))
    page = visit(f"/tasks/{task}")
    expect(page.get_by_text("Line 59", exact=True)).to_be_in_viewport()
    expect(page.locator(".markdown")).not_to_contain_text("First words")

    button(page, "Show earlier activity").click()
    expect(page.get_by_text("700 tool calls")).to_be_visible()
    go_on()
    expect(state(page)).to_have_text("Ready for review")
    expect(page.get_by_text("Line 0", exact=True)).to_be_in_viewport()
    button(page, "Jump to latest").click()
    expect(page.get_by_text("Line 59 more", exact=True)).to_be_in_viewport()

    site.send(task, {"tools": 20_000}, {"say": "After the flood"})
    expect(page.get_by_text("After the flood", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("First words", exact=True)).to_have_count(0)


def test_a_long_conversation_keeps_few_items_in_the_page(site, visit):
    exchange = [step for n in range(150) for step in ({"say": f"Reply {n}."}, {"tools": 1})]
    task = site.run(*exchange)
    site.wait(task, "review")
    page = visit(f"/tasks/{task}")
    replies = page.locator(".markdown")
    expect(replies.last).to_have_text("Reply 149.")
    assert replies.count() < 130
    button(page, "Show earlier activity").click()
    expect(replies).to_have_count(150)
    expect(button(page, "Show earlier activity")).to_have_count(0)


def test_messages_queue_and_can_be_withdrawn(site, visit):
    task = site.run(WAIT)
    page = visit(f"/tasks/{task}", **PHONE)
    site.wait_log("prompt")
    for text in ("Withdraw me", script({"say": "Second turn"})):
        page.get_by_label("Message", exact=True).fill(text)
        page.keyboard.press("Control+Enter")
        expect(page.get_by_label("Message", exact=True)).to_be_empty()
    queue = page.get_by_role("list", name="Queued messages").get_by_role("listitem")
    expect(queue).to_have_count(2)
    button(queue.first, "Withdraw").click()
    expect(queue).to_have_count(1)

    button(page, "Stop turn").click()
    expect(page.get_by_text("The turn was stopped", exact=True)).to_be_visible()
    if site.wait(task, lambda now: now["state"] != "working")["state"] == "needs_input":
        button(page, "Continue").click()
    expect(page.locator(".markdown").last).to_have_text("Second turn")
    assert "Withdraw me" not in str(site.agent_log("prompt"))
    button(page, "Accept").click()
    expect(state(page)).to_have_text("Completed")


def test_tabs_and_appearance_keep_the_draft_and_the_inspector(site, visit):
    page = visit(f"/tasks/{site.run(prompt='Say <b>it</b>')}", color_scheme="light")
    page.get_by_label("Message").fill("Not sent yet")
    page.keyboard.press("Escape")
    page.keyboard.press("i")
    expect(page.get_by_role("heading", name="Inspector")).to_be_focused()

    tab(page, "Activity").focus()
    walk = {"ArrowRight": "Summary", "End": "Prompt", "Home": "Activity", "ArrowLeft": "Prompt"}
    for key, name in walk.items():
        page.keyboard.press(key)
        expect(tab(page, name)).to_be_focused()
        expect(page.get_by_role("tab", selected=True)).to_have_text(name)
    page.keyboard.press("Tab")
    expect(page.get_by_role("tabpanel", name="Prompt")).to_be_focused()
    expect(page.get_by_role("tabpanel", name="Prompt")).to_contain_text("Say <b>it</b>")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    page.keyboard.press("m")
    expect(page.get_by_label("Message")).to_be_focused()
    expect(page.get_by_label("Message")).to_have_value("Not sent yet")
    button(page, "Close the inspector").press("Enter")
    expect(button(page, "Inspector")).to_be_focused()


def test_a_canceled_task_lists_what_had_already_happened(site, visit):
    task = site.run(
        steps.tool("Edit a.py", "edit", diff=("a.py", "1\n", "2\n")),
        steps.effect("Export the report", "done", "Delete exports/report.md"),
        steps.effect("Send the mail", "started"),
        steps.tool("Deploy", "execute", "in_progress"),
        {"cost": 0.25},
        WAIT,
        agent="extended",
        budget=2,
    )
    site.run(WAIT, parent=task, title="A helper")
    page = visit(f"/tasks/{task}?tab=summary")
    summary = page.get_by_role("tabpanel", name="Summary")
    expect(summary).to_contain_text("$0.25 of $2.00")
    from_menu(page, "Cancel the task")
    button(page.get_by_role("dialog"), "Cancel the task").click()

    expect(state(page)).to_have_text("Canceled")
    expect(summary.get_by_role("link", name="A helper")).to_contain_text("Canceled")
    rows = summary.get_by_role("listitem")
    expect(rows.filter(has_text="Send the mail")).to_contain_text("Outcome unknown")
    expect(rows.filter(has_text="Export the")).to_contain_text(
        "To undo it: Delete exports/report.md"
    )
    expect(summary.locator(".path")).to_have_text("a.py")
    expect(summary.get_by_role("figure", name="Timeline")).to_contain_text("Working")
    tab(page, "Activity").click()
    expect(page.locator(".step", has_text="Deploy")).to_contain_text("Outcome unknown")


def test_an_edit_of_an_artifact_outlasts_a_reload_and_a_late_draft(site, visit):
    gate, go_on = site.gate("artifact")
    drafts = [steps.artifact("report.md", text=f"# Draft {number}") for number in (1, 2)]
    task = site.run(drafts[0], gate, drafts[1], agent="extended")
    page = visit(f"/tasks/{task}?tab=summary", **PHONE)
    summary, dialog = page.get_by_role("tabpanel", name="Summary"), page.get_by_role("dialog")
    expect(summary.locator(".tag")).to_have_text("Draft")
    button(summary, "Open report.md").click()
    button(dialog, "Edit").click()
    dialog.get_by_role("textbox").fill("# Mine")
    page.reload()
    button(summary, "Open report.md").click()
    button(dialog, "Save as a new version").click()
    expect(dialog.get_by_role("heading", name="Mine")).to_be_visible()

    go_on()
    expect(dialog).to_contain_text("The agent has written a newer draft")
    with page.expect_download() as download:
        button(dialog, "Download").click()
    assert download.value.suggested_filename == "report.md"
    assert download.value.path().read_text() == "# Mine"
    button(dialog, "View it").click()
    expect(dialog.get_by_role("heading", name="Draft 2")).to_be_visible()
    page.keyboard.press("Escape")
    expect(summary.locator(".tag")).to_have_text("Edited")


def test_html_artifacts_are_source_and_pictures_are_shown(site, visit):
    html = "<script>document.title = 'ran'</script>"
    picture = base64.b64encode((WEB / "public/icon-192.png").read_bytes()).decode()
    made = steps.artifact("a #1.html", text=html), steps.artifact("b.png", base64=picture)
    page = visit(f"/tasks/{site.run(*made, agent='extended')}")
    button(page, "Open a #1.html").click()
    expect(page.get_by_role("dialog").locator("pre")).to_have_text(html)
    button(page, "Close").click()
    expect(button(page, "Open a #1.html")).to_be_focused()
    button(page, "Open b.png").click()
    expect(page.get_by_role("img", name="b.png")).to_have_js_property("naturalWidth", 192)


def test_a_task_is_renamed_exported_and_deleted_from_its_menu(site, visit):
    task = site.run({"say": "The result"})
    page, other = visit(f"/tasks/{task[:-1]}"), visit(f"/tasks/{task}")
    expect(page).to_have_url(f"/tasks/{task}")
    button(page, "Accept").click()
    from_menu(page, "Rename")
    page.get_by_label("Title").fill("A better title")
    page.keyboard.press("Enter")
    expect(other.locator("h1")).to_have_text("A better title")

    for item, read in (("Export as Markdown", str), ("Export as JSON", json.loads)):
        with page.expect_download() as download:
            from_menu(page, item)
        assert "The result" in str(read(download.value.path().read_text()))

    from_menu(page, "Delete the task")
    button(page.get_by_role("dialog"), "Delete the task").click()
    expect(page).to_have_url("/tasks")
    expect(other.get_by_text("There is no such task")).to_be_visible()
    assert site.http.get(f"/tasks/{task}").status_code == 404
