"""What only another machine can do to a task, over SSH and in Kubernetes."""

import contextlib
import os
import time

from tests.runners.looking import happened, output, steps, uncertain, worktree
from tests.support.waiting import until

CUT_SECONDS = float(os.environ.get("WAKEFUL_TEST_CUT_SECONDS", 0))


def cut_off(far, task_id):
    far.network.cut()
    return far.server.wait(task_id, uncertain)


def test_an_approval_given_while_the_link_is_cut_arrives_once(far):
    server = far.start(patience="1s")
    task_id = far.run({"permission": "make deploy"}, {"tools": 100}, {"say": "Done."})
    request = server.request(task_id)
    task = cut_off(far, task_id)
    time.sleep(CUT_SECONDS)
    assert (task["state"], task["pending"]) == ("needs_input", [request])
    assert server.decide(request, "approve")["claimed"]
    assert uncertain(server.task(task_id))
    assert happened(server) == ["started", "prompt", "asked"]
    far.network.mend()
    assert server.wait(task_id, "review")["warnings"] == []
    assert happened(server) == ["started", "prompt", "asked", "answered"]
    assert (steps(server, task_id), server.text(task_id)) == (list(range(100)), "Done.")


def test_connections_that_end_in_a_burst_end_nothing_else(far):
    server = far.start()
    gates = [server.gate(str(number)) for number in range(3)]
    task_id = far.run(
        *(step for gate, _ in gates for step in (gate, {"tools": 2000, "rate": 8000}))
    )
    server.wait_log("waiting")
    for number, (_, release) in enumerate(gates):
        release()
        server.wait(task_id, lambda task, n=number: task["revision"] > n * 2000 + 200)
        far.network.drop()
    server.wait(task_id, "review")
    assert steps(server, task_id) == list(range(2000)) * 3
    assert (len(server.agent_log("started")), len(server.agent_log("prompt"))) == (1, 1)


def test_a_cancel_while_cut_off_waits_and_an_abandoned_run_is_ended_later(far):
    server = far.start(patience="1s")
    canceled, abandoned = tasks = [far.run({"sleep": 600}) for _ in range(2)]
    server.wait_log("prompt", 2)
    for task_id in tasks:
        cut_off(far, task_id)
        server.post(f"/tasks/{task_id}/cancel")
    assert server.post(f"/tasks/{abandoned}/abandon")["state"] == "canceled"
    server.restart()
    task = server.task(canceled)
    assert (task["state"], task["next_action"]) == ("working", "Stopping…")
    assert server.agent_log("cancel") == []
    far.network.mend()
    server.wait(canceled, "canceled")
    until(lambda: not far.busy(), "both runs to be cleared up")
    assert len(server.agent_log("started")) == 2


def test_a_server_that_dies_at_the_launch_or_the_removal_leaves_one_run_and_then_none(far):
    server, ran = far.server, far.server.folder / "ran"
    server.env["WAKEFUL_FAULT"] = "after_launch:1"
    far.start()
    task_id = far.run(command=["sh", "-c", f"echo once >>{ran}; echo said; echo made >file"])
    server.process.wait(30)
    server.env["WAKEFUL_FAULT"] = "before_removal:1"
    with contextlib.suppress(AssertionError):  # It may not live to listen.
        server.start()
    server.process.wait(30)
    assert far.busy()
    del server.env["WAKEFUL_FAULT"]
    server.start().post(f"/tasks/{task_id}/archive")
    server.wait(task_id, lambda task: not task["workspace"].get("present", True))
    assert (server.task(task_id)["state"], output(server, task_id)) == ("completed", "said\n")
    assert ran.read_text() == "once\n"
    assert (worktree(server, task_id) / "file").read_text() == "made\n"
    assert (far.busy(), far.files()) == (False, [])


def test_outside_a_repository_it_starts_empty_with_only_the_named_variables(far):
    server = far.start(env={"SET": "it's $set"}, pass_env=["PASSED", "ABSENT"])
    (server.work / "private").touch()
    line = "ls -A; env; mkdir out; echo made >out/file; ln -s /etc link; git init -q"
    env = {**server.env, "PASSED": "passed", "KEPT_BACK": "secret"}
    done = server.cli("run", "--on", "far", "--", "sh", "-c", line, env=env)
    assert "empty" in done.stderr
    task_id = done.stdout.strip()
    server.wait(task_id, "completed")
    lines = output(server, task_id).splitlines()
    assert {"SET=it's $set", "PASSED=passed", f"WAKEFUL_TASK={task_id}"} <= set(lines)
    assert not [
        x for x in lines if x.startswith(("KEPT_BACK", "WAKEFUL_HOME", "ABSENT", "private"))
    ]
    folder = worktree(server, task_id)
    until((folder / "out/file").exists, "its files to come back")
    assert [path.name for path in folder.iterdir()] == ["out"]
    assert (folder / "out/file").read_text() == "made\n"


def test_readiness_follows_the_runner(far):
    server = far.start()

    def check():
        return next(it for it in server.get("/doctor")["checks"] if "far" in it["name"])

    assert check()["ok"]
    assert not far.busy()
    far.network.close()
    server.restart()
    assert not check()["ok"]
    assert "refused" in check()["detail"]
    assert server.http.get(f"{server.url}/readyz").status_code == 503
