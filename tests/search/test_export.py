from markdown_it import MarkdownIt


def export(server, task, format):
    reply = server.http.get(f"/tasks/{task}/export", params={"format": format})
    assert reply.headers["content-disposition"].startswith("attachment;")
    return reply


def test_json_holds_the_task_and_every_event(either):
    task = either.run({"tools": 2500}, {"say": "Done \0."})
    view = either.wait(task, "review")
    assert export(either, task, "json").json() == {"task": view, "events": either.events(task)}


def test_markdown_tells_the_conversation_in_order(shared):
    steps = [{"say": "Let me "}, {"say": "look."}, {"tools": 1}]
    steps += [{"ask": "Where?", "options": ["Staging", "Live"]}, {"permission": "make deploy"}]
    task = shared.run(*steps, {"say": "Deployed."}, title="Ship it")
    shared.answer(shared.request(task, "question"), "Staging")
    shared.decide(shared.request(task, "approval"), "approve")
    shared.wait(task, "review")
    rest = export(shared, task, "markdown").text
    for part in (
        *("# Ship it\n", "- State: Ready for review", "SCRIPT", "> Let me look.\n"),
        *("- Tool call, completed: step", "**Where?**", "- Answered at", ": Staging\n"),
        *("Command: make deploy", "- Approved at", "> Deployed.\n", "- Ready for review"),
    ):
        _, found, rest = rest.partition(part)
        assert found, part


def test_no_text_changes_the_documents_structure(shared):
    task = shared.run(command=["printf", "```\n# out\n"], title="<b>*x*</b> [a](b)")
    shared.wait(task, "completed")
    html = MarkdownIt().render(export(shared, task, "markdown").text)
    assert "<h1>&lt;b&gt;*x*&lt;/b&gt; [a](b)</h1>" in html and "```\n# out\n</code>" in html

    task = shared.run({"say": "```\nleft open"})
    shared.wait(task, "review")
    html = MarkdownIt().render(export(shared, task, "markdown").text)
    assert "</blockquote>\n<ul>\n<li>Ready for review" in html
