"""`run` and `attach` on a terminal."""

import json
import re

from tests.cli.terminal import CTRL_C, CTRL_U, DOWN

ASK = {"ask": "Where to?", "options": ["Staging", "Production"]}


def run(terminal, server, *steps, options=(), **more):
    """The terminal and the task's id. The prompt is hidden from searches of the screen."""
    prompt = "SCRIPT " + json.dumps(steps, separators=(",", ":")).replace(" ", "\\u0020")
    screen = terminal(server, "run", "-a", "scripted", "--title", "T", *options, prompt, **more)
    return screen, re.search(r"Task (\w+)", screen.shows(" · scripted · "))[1]


def test_a_whole_conversation(terminal, shared):
    screen, task = run(
        terminal, shared, {"say": "I will **clean** up"}, {"permission": "rm -r x"}, ASK
    )
    assert "I will clean up" in screen.shows("Command: rm -r x")
    screen.choose("y")
    screen.shows("2  Production")
    screen.press(DOWN + DOWN)
    screen.shows("❯ 2  Production")
    screen.enter("")
    screen.shows("Ready for review")
    screen.enter("And the docs")
    screen.shows("Noted.")
    screen.shows("Ready for review")
    screen.enter("/accept")
    assert screen.exit_status() == 0
    assert re.search(
        r"Approved at .*: rm -r x\n.*Answered at [^\n]*: Production", screen.text, re.S
    )
    assert "Approve once" not in screen.text
    settled = shared.get("/requests", task=task, state="any")["items"]
    assert [request["state"] for request in settled] == ["approved", "answered"]
    assert shared.task(task)["state"] == "completed"


def test_ctrl_c_detaches_and_attach_comes_back(terminal, shared):
    screen, task = run(terminal, shared, {"permission": "make it"}, {"say": "went on"})
    screen.shows("Approve?")
    screen.press(CTRL_C)
    assert screen.exit_status() == 0
    assert f"wakeful attach {task}" in screen.text
    assert shared.task(task)["state"] == "needs_input"
    screen = terminal(shared, "attach", task[:5], columns=40)
    screen.shows("Command: make it")
    screen.choose("n")
    assert "Denied at" in screen.shows("went on")


def test_it_rides_through_a_kill_of_the_server_and_keeps_the_response(terminal, server):
    wait, go = server.gate()
    screen, _ = run(terminal, server, {"permission": "make it"}, wait, {"say": "while away"})
    screen.shows("Approve?")
    server.kill()
    screen.shows("The server is away")
    screen.choose("y")
    screen.shows("The response is kept")
    server.start()
    screen.shows("Server restarted · Task still running")
    screen.choose("r")
    server.wait_log("waiting")
    server.kill()
    screen.shows("The server is away")
    screen.enter("my draft")
    screen.shows("The server is not running")
    go()
    server.wait_log("turn_ended")
    server.start()
    assert screen.shows("Ready for review").count("while away") == 1
    assert screen.line == "my draft"
    assert len(server.agent_log("answered")) == len(server.agent_log("prompt")) == 1


def test_half_an_answer_dies_with_a_request_that_is_settled_elsewhere(terminal, shared):
    screen, task = run(terminal, shared, {"permission": "first one"}, {"permission": "second one"})
    screen.shows("Command: first one")
    screen.press("y")
    screen.shows("› y")
    shared.decide(shared.request(task), "deny")
    assert re.search("Denied at .*tests.*: first one", screen.shows("Command: second one"))
    screen.shows("Approve?")
    assert screen.line == ""


def test_a_message_being_written_never_answers_a_request(terminal, shared):
    wait, go = shared.gate("draft")
    screen, task = run(terminal, shared, wait, {"permission": "rm -r x"})
    screen.shows("Running")
    screen.press("y")
    screen.shows("› y")
    go()
    screen.shows("A request is waiting")
    screen.enter("")
    screen.shows("Approve?")
    now = shared.task(task)
    assert ([m["preview"] for m in now["queue"]], len(now["pending"])) == (["y"], 1)
    screen.enter("/withdraw")
    screen.shows("Withdrawn: y")


def test_a_sub_tasks_request_is_asked_in_its_parent(terminal, shared):
    screen, parent = run(terminal, shared, {"sleep": 600})
    child = shared.run(ASK, parent=parent)
    screen.shows(f"From sub-task {child}")
    screen.shows("1  Staging")
    screen.choose("staging")
    shared.wait(child, "review")
    screen.enter("/cancel")
    assert screen.exit_status() == 1
    assert "Canceled" in screen.text


def test_a_spent_budget_is_raised_inline(terminal, shared):
    screen, task = run(terminal, shared, {"cost": 2}, {"sleep": 600}, options=["--budget", "1"])
    screen.shows("What now?")
    screen.choose("1")
    screen.shows("The new budget")
    screen.choose("5")
    screen.shows("Ready for review")
    assert shared.task(task)["budget"] == 5
    screen.enter("/nonsense")
    screen.shows("There is no /nonsense")
    screen.press(CTRL_U + "\x04")
    assert screen.exit_status() == 0


def test_an_interrupted_task_is_continued_inline(terminal, server):
    screen, _ = run(terminal, server, {"say": "at work"}, {"sleep": 600})
    screen.shows("at work")
    server.power_cut()
    server.start()
    screen.shows("/continue")
    assert "⚠ Interrupted by restart" in screen.text
    screen.enter("/continue")
    screen.shows("Ready for review")


def test_a_plain_command_ends_the_run_with_its_outcome(terminal, shared):
    screen = terminal(shared, "run", "--", "sh", "-c", "echo $((6 * 7)); printf end")
    assert screen.exit_status() == 0
    assert "\n42\nend\n" in screen.text
    screen = terminal(shared, "run", "--", "sh", "-c", "echo no $0 >&2; exit 3", "luck")
    assert screen.exit_status() == 1
    assert "exit status 3" in screen.text
    assert "wakeful retry r-" in screen.text


def test_nothing_from_an_agent_reaches_the_terminal_as_a_control(terminal, shared):
    evil = "\x1b]0;evil\x07\x1b[5;5H\x9b2J\u202e[blink]x"
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": evil, "kind": "execute"}
    call |= {"status": "completed", "rawOutput": evil}
    thought = {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": evil}}
    steps = [{"say": evil}, {"update": call}, {"update": thought}, {"ask": evil, "options": [evil]}]
    screen, task = run(terminal, shared, *steps, {"permission": evil}, {"exit": 3, "stderr": evil})
    screen.shows("Choose one")
    screen.choose("1")
    screen.shows("Approve?")
    screen.choose("y")
    screen.shows("What now?")
    shared.post(f"/tasks/{task}/rename", title="evil \u202e [blink]x")
    verbs = [["logs", "-v", task], ["logs", "--json", task], ["show", task], ["ls"], ["inbox"]]
    others = [terminal(shared, *verb) for verb in [*verbs, ["show", "--audit", task]]]
    assert [each.exit_status() for each in others] == [0] * 6
    for each in [screen, *others]:
        assert "[blink]x" in each.raw
        assert not re.search("\x1b]0|\x07|\x1b\\[5;5H|\x9b|\u202e", each.raw)
