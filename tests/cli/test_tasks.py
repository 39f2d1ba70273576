"""Starting, reading and steering tasks from a script."""

import json
import subprocess
import sys

import pytest

from tests.cli.running import record, refused, said
from tests.support.server import alive, script
from wakeful.cli.root import VERBS, root


def test_run_prints_the_id_and_passes_its_options_and_environment(shared):
    (shared.work / "sub").mkdir()
    env = {**shared.env, "GREETING": "hello", "ODD": "\udcff"}
    options = ["-C", "sub", "--title", "Greet", "--timeout", "2h", "--attempts", "2"]
    done = shared.cli("run", *options, "--", "sh", "-c", "echo $GREETING -- $PWD", env=env)
    assert "will not see ODD" in done.stderr
    task = shared.wait(done.stdout.removesuffix("\n"), "completed")
    assert (task["title"], task["timeout"]) == ("Greet", 7200)
    assert said(shared, "logs", task["id"]) == f"hello -- {shared.work}/sub\n"


def test_the_environment_is_not_sent_to_another_machine(shared):
    remote = {"WAKEFUL_URL": shared.url, "WAKEFUL_TOKEN": shared.token, "SECRET": "mine"}
    env = {**shared.env, **remote, "WAKEFUL_HOME": str(shared.folder / "elsewhere")}
    task = said(shared, "run", "--", "sh", "-c", "echo ${SECRET:-unset}", env=env).strip()
    assert said(shared, "logs", "-f", task, env=env) == "unset\n"
    assert "WAKEFUL_URL is set" in refused(shared, "stop", env=env)
    assert not (shared.folder / "elsewhere").exists()


def test_a_prompt_comes_from_a_pipe_or_after_dashes(shared):
    piped = record(shared, "run", input="Line one\nLine two")
    dashed = said(shared, "run", "-a", "scripted", "--", "--help", "me").strip()
    assert shared.get(f"/tasks/{piped['id']}/summary")["prompt"] == "Line one\nLine two"
    assert shared.get(f"/tasks/{dashed}/summary")["prompt"] == "--help me"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["run", "-a", "nope", "x"], 1, "no agent 'nope'"),
        (["run", "-C", "gone", "x"], 1, "/work/gone"),
        (["run", "caf\udce9"], 1, "is not UTF-8"),
        (["run", "--timeout", "soon", "x"], 2, "not a duration"),
        (["run", "fix", "--", "ls"], 2, "either a prompt"),
        (["run"], 2, "Give a prompt"),
        (["show", "../server"], 1, "No task or request"),
        (["cancel", ""], 1, "not an id"),
        (["lss"], 2, "Did you mean 'ls'"),
    ],
)
def test_bad_input_names_its_cause(shared, arguments, status, cause):
    assert cause in refused(shared, *arguments, status=status, input="")


def test_wait_tells_outcomes_apart(shared):
    outcomes = [
        (0, shared.run({"sleep": 0.3})),
        (1, shared.run(command=["false"])),
        (3, shared.run({"permission": "ls"})),
    ]
    assert [(shared.cli("wait", task).returncode, task) for _, task in outcomes] == outcomes
    assert shared.cli("wait", "--timeout", "50ms", shared.run({"sleep": 600})).returncode == 124


def test_json_is_the_apis_own_shape(shared):
    task = shared.run({"cost": 0.1}, {"permission": "ls"}, budget=2)
    shared.request(task)
    child = shared.run(parent=task, start=False)
    assert record(shared, "show", task[:5]) == shared.task(task)
    assert record(shared, "ls", "--parent", task) == shared.get("/tasks", parent=task)
    assert record(shared, "inbox") == shared.get("/requests")
    events = [json.loads(line) for line in said(shared, "logs", "--json", task).splitlines()]
    assert events == shared.events(task)
    assert json.loads(said(shared, "logs", "--json", "-n", "1", task)) == events[-1]
    assert child in said(shared, "resume", child)
    shared.wait(child, "review")


def test_a_conversation_is_steered_to_its_end(shared):
    task = shared.run({"say": "Working on it"}, {"sleep": 600})
    shared.wait(task, lambda _: shared.text(task))
    assert f"wakeful withdraw {task}" in said(shared, "send", task, "never", "mind")
    assert record(shared, "withdraw", task)["queue"] == []
    said(shared, "stop-turn", task)
    assert shared.cli("wait", task).returncode == 3
    said(shared, "send", task, input=script({"say": "Finished now"}))
    assert "Finished now" in said(shared, "logs", "-f", "-n", "50", task).rpartition("}]")[2]
    said(shared, "rename", task, "A", "good", "name")
    assert "Completed  A good name" in said(shared, "accept", task)
    assert record(shared, "reopen", task)["state"] == "needs_input"
    assert "nope" in refused(shared, "archive", "nope", task)
    assert task not in said(shared, "ls")
    assert "A good name (archived)" in said(shared, "ls", "--archived")
    assert not record(shared, "unarchive", task)["archived"]


def test_cancel_waits_for_the_processes_and_lists_what_had_happened(shared):
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "git push", "kind": "execute"}
    task = shared.run({"update": {**call, "status": "in_progress"}}, {"sleep": 600})
    agent = shared.wait(task, lambda now: now["activity"])["supervision"]["agent"]["pid"]
    assert "git push (its outcome is not known)" in said(shared, "cancel", task)
    assert not alive(agent)
    assert record(shared, "cancel", task)["note"]
    assert task in refused(shared, "abandon", task)


def test_interrupted_tasks_are_marked_and_resumed_together(server):
    tasks = [server.run({"sleep": 600}) for _ in range(2)]
    server.wait_log("prompt", 2)
    server.power_cut()
    server.start()
    for task in tasks:
        server.wait(task, lambda now: now["interrupted"])
    assert said(server, "ls", "--interrupted").count("⚠ Interrupted by restart") == 2
    assert said(server, "inbox").count("Resume to bring the agent back") == 2

    (server.logs / "refuse-load").touch()
    failed = server.cli("resume", tasks[0])
    assert (failed.returncode, "session is damaged" in failed.stdout) == (1, True)
    (server.logs / "refuse-load").unlink()
    said(server, "resume", "--all")
    assert [server.task(task)["interrupted"] for task in tasks] == [None, None]
    assert len(server.agent_log("prompt")) == 2
    said(server, "resume", "--continue", *tasks)
    assert [server.cli("wait", task).returncode for task in tasks] == [0, 0]


def test_following_shows_unfinished_work_and_rides_through_a_restart(server):
    wait, go = server.gate()
    call = {"sessionUpdate": "tool_call", "toolCallId": "1", "title": "make all"}
    task = server.run({"update": {**call, "status": "in_progress"}}, {"say": "Half a"}, wait)
    line = [*server.command, "logs", "-f", task]
    with subprocess.Popen(line, env=server.env, stdout=subprocess.PIPE, text=True) as logs:
        try:
            assert "  Half a\n" in iter(logs.stdout)
            assert "● make all\n" in iter(logs.stdout)
            server.kill()
            go()
            server.start()
            assert "? make all (its outcome is not known)" in logs.stdout.read()
            assert logs.wait() == 0
        finally:
            logs.kill()


def test_a_closed_pipe_ends_the_output_quietly(shared):
    task = shared.run(command=["seq", "200000"])
    shared.wait(task, "completed")
    line = ["sh", "-c", '"$@" | head -1', "sh", *shared.command, "logs", task]
    done = subprocess.run(line, env=shared.env, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_the_shell_completes_verbs_and_ids(shared):
    task = shared.run(start=False)

    def completions(words):
        env = {"_WAKEFUL_COMPLETE": "bash_complete", "COMP_WORDS": f"wakeful {words}"}
        return said(shared, env={**shared.env, **env, "COMP_CWORD": str(words.count(" ") + 1)})

    assert "plain,approve" in completions("app")
    assert f"plain,{task}" in completions(f"show {task[:3]}")
    assert "complete " in said(shared, "completion", "fish")


def test_every_verb_loads_and_has_help():
    for verb, summary in VERBS.items():
        assert root.get_command(None, verb).help.startswith(summary)


@pytest.mark.parametrize(("verb", "heavy"), [("--help", "msgspec"), ("ls", "rich.console")])
def test_quick_verbs_import_little(shared, verb, heavy):
    line = [sys.executable, "-X", "importtime", "-m", "wakeful", verb]
    done = subprocess.run(line, env=shared.env, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {heavy, "asyncio", "prompt_toolkit", "sqlalchemy", "wakeful.api"}
