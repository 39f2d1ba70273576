"""The same promises on this machine, over SSH and in Kubernetes."""

import signal

from tests.runners.looking import commit, git, happened, output, parked, steps
from tests.support.waiting import until

# It leaves the agent's session. While it lives, the file grows.
DAEMON = "setsid sh -c 'while echo >>{}; do sleep .01; done' >/dev/null 2>&1 &"


def test_a_server_killed_in_a_burst_loses_and_doubles_nothing(anywhere):
    server = anywhere.start()
    gates = [server.gate(str(number)) for number in range(2)]
    bursts = [step for gate, _ in gates for step in (gate, {"tools": 3000, "rate": 6000})]
    task_id = anywhere.run(*bursts, {"permission": "make deploy"}, {"say": "Done."})
    server.wait_log("waiting")
    for _, release in gates:
        before = server.task(task_id)["revision"]
        release()
        server.wait(task_id, lambda task, before=before: task["revision"] > before + 200)
        server.restart()
    request = server.request(task_id)
    assert server.task(task_id)["continuity"] == "Server restarted · Task still running"
    server.decide(request, "approve")
    server.wait(task_id, "review")
    assert steps(server, task_id) == list(range(3000)) * 2
    assert server.text(task_id) == "Done."
    assert happened(server) == ["started", "prompt", "asked", "answered"]


def test_a_cancel_ends_every_process(anywhere):
    server = anywhere.start()
    pulse = server.folder / "pulse"
    task_id = anywhere.run({"shell": DAEMON.format(pulse)}, {"sleep": 600})
    until(pulse.exists)
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    beats = pulse.stat().st_size
    until(lambda: not anywhere.busy(), "the run to be cleared up")
    assert pulse.stat().st_size == beats


def test_a_command_reports_its_output_and_how_it_ended(anywhere):
    server = anywhere.start()
    failing = anywhere.run(command=["sh", "-c", "echo $WAKEFUL_TASK é; echo broke >&2; exit 3"])
    slow = anywhere.run(command=["sleep", "600"], timeout=1)
    failure = server.request(failing)
    assert (failure["exit_status"], failure["stderr"]) == (3, "broke")
    assert f"{failing} é\n" in output(server, failing)
    assert server.request(slow)["code"] == "time_limit"


def test_a_keeper_that_alone_is_killed_is_a_failure(anywhere):
    server = anywhere.start()
    task_id = anywhere.run({"permission": "make deploy"}, attempts=1)
    server.request(task_id)
    anywhere.signal(task_id, "keeper", signal.SIGKILL)
    assert server.request(task_id, "failure")["code"] == "keeper_lost"
    assert server.task(task_id)["interrupted"] is None
    until(lambda: not anywhere.busy(), "the run to be cleared up")


def test_an_interrupted_agent_comes_back_with_its_files_and_its_state(anywhere):
    server = anywhere.start()
    write = 'echo one >file; mkdir -p "$WAKEFUL_STATE"; echo two >"$WAKEFUL_STATE/file"'
    task_id = anywhere.run({"shell": write}, {"permission": "make deploy"})
    server.request(task_id)
    anywhere.signal(task_id, "keeper", signal.SIGTERM)
    server.wait(task_id, lambda task: task["interrupted"])
    server.post(f"/tasks/{task_id}/resume")
    server.wait(task_id, lambda task: not task["interrupted"])
    server.send(task_id, {"shell": 'cat file "$WAKEFUL_STATE/file"'})
    server.wait(task_id, "review")
    assert output(server, task_id).split() == ["one", "two"]
    assert (len(server.agent_log("started")), len(server.agent_log("loaded"))) == (2, 1)


def test_work_is_reviewed_and_merged_and_a_conflict_goes_back_to_the_agent(anywhere):
    server = anywhere.start()
    commit(server.work, shared="base\n", old="old\n")
    work = "echo theirs >shared; git commit -qam Theirs; rm old; printf '\\0\\377' >'né w'"
    task_id = anywhere.run({"shell": work})
    server.wait(task_id, "review")
    changes = server.get(f"/tasks/{task_id}/changes")
    assert sorted(file["path"] for file in changes["files"]) == ["né w", "old", "shared"]

    commit(server.work, shared="ours\n")
    refused = server.http.post(f"/tasks/{task_id}/accept", json={"merge": True})
    assert refused.json()["code"] == "merge_failed"
    server.decide(server.request(task_id), "hand_over")
    server.wait_log("turn_ended", 2)
    mend = (
        "git add -A; git commit -qm Rest; git merge main; echo both >shared; git commit -qam Both"
    )
    server.send(task_id, {"shell": f"({mend}) >/dev/null"})
    server.wait_log("turn_ended", 3)
    server.wait(task_id, "review")
    server.post(f"/tasks/{task_id}/accept", merge=True)

    assert (server.work / "shared").read_text() == "both\n"
    assert (server.work / "né w").read_bytes() == b"\0\377"
    assert not (server.work / "old").exists()
    assert {"Theirs", "Rest", "Both"} <= set(git(server.work, "log", "--format=%s").split("\n"))
    server.wait(task_id, lambda task: not task["workspace"].get("present", True))
    until(lambda: not anywhere.busy(), "the run to be cleared up")
    assert git(server.work, "for-each-ref", "refs/wakeful") == ""
    assert not anywhere.runner or anywhere.files() == []


def test_the_set_up_command_runs_once_where_the_agent_does(anywhere):
    server = anywhere.start('park_after = "0.1s"')
    files = {".wakeful.toml": 'setup = "echo built >>built"\n', ".gitignore": "built\n", "in/f": ""}
    commit(server.work, **files)
    task_id = anywhere.run({"shell": "cat ../built"}, cwd=str(server.work / "in"))
    server.decide(server.request(task_id), "approve")
    server.wait(task_id, parked)
    server.send(task_id, {"shell": "cat ../built"})
    server.wait_log("turn_ended", 2)
    server.wait(task_id, "review")
    assert output(server, task_id).split() == ["built", "built"]
