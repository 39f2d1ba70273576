"""Hosts: their keys, clocks, programs and reboots, and the copies of repositories on them."""

import glob
import json
import shlex
import sys
from datetime import UTC, datetime

import pytest

from tests.runners.looking import commit, git, happened, notices, output, uncertain, worktree
from tests.support.waiting import until


def test_an_unknown_host_key_is_refused_and_nothing_is_sent(ssh):
    ssh.ssh_config.write_text(ssh.ssh_config.read_text().replace("Alias box", "Alias stranger"))
    server = ssh.start()
    assert "Host key verification failed" in server.request(ssh.run({"say": "Hi"}))["reason"]
    assert not ssh.root.exists()


def test_a_missing_program_is_named(ssh):
    server = ssh.start(commands={"scripted": ["no-such-agent"]})
    reason = server.request(ssh.run({"say": "Hi"}, attempts=1))["reason"]
    assert "`no-such-agent` was not found on the PATH (/usr/bin:/bin)" in reason
    ssh.configure(python="no-such-python")
    assert "no-such-python: not found" in server.request(ssh.run({"say": "Hi"}))["reason"]


def test_git_is_needed_only_for_a_repository(ssh, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPATH=/nowhere exec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    server = ssh.start(python=str(python))
    server.wait(ssh.run({"say": "Hi"}), "review")
    commit(server.work, file="")
    assert "git is not installed" in server.request(ssh.run({"say": "Hi"}, attempts=1))["reason"]


@pytest.mark.parametrize("offset", ["+2d", "-2d"])
def test_deadlines_hold_whatever_the_hosts_clock_says(ssh, offset, tmp_path):
    libraries = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
    if not libraries:
        pytest.skip("needs libfaketime")
    python = tmp_path / "python"
    fake = f"LD_PRELOAD={libraries[0]} FAKETIME={offset} FAKETIME_DONT_FAKE_MONOTONIC=1"
    python.write_text(f'#!/bin/sh\n{fake} exec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    server = ssh.start(python=str(python), env={"LD_PRELOAD": ""})
    limited = ssh.run(command=["sleep", "600"], timeout=1)
    task_id = ssh.run({"permission": "make deploy"}, timeout=600)
    request = server.request(task_id)
    age = datetime.now(UTC) - datetime.fromisoformat(request["created_at"])
    assert abs(age.total_seconds()) < 60
    server.decide(request, "approve")
    server.wait(task_id, "review")
    assert server.agent_log("answered")[0]["reply"]["result"]["outcome"]["optionId"] == "once"
    assert server.request(limited)["code"] == "time_limit"


def test_a_reboot_of_the_host_is_an_interruption_and_says_what_it_wiped(ssh):
    server = ssh.start(patience="1s")
    task_id = ssh.run({"permission": "make deploy"})
    server.request(task_id)
    ssh.network.cut()
    ssh.host.process = None
    ssh.host.power_cut()
    ssh.root.rename(server.folder / "wiped")
    assert server.wait(task_id, uncertain)["interrupted"] is None
    ssh.network.mend()
    server.wait(task_id, lambda task: task["interrupted"])
    until(lambda: "Its files on far are gone" in notices(server, task_id))
    assert happened(server) == ["started", "prompt", "asked"]


def test_a_start_that_is_held_up_never_outlives_its_cancel(ssh):
    server = ssh.start()
    commit(server.work, file="")
    # The copy's last step waits at this gate, so the launch is caught halfway.
    gate, ran = server.folder / "gate", server.folder / "ran"
    (tools := server.folder / "tools").mkdir()
    hold = f"touch {gate}.reached; until [ -e {gate} ]; do sleep .02; done"
    (tools / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *read-tree*) {hold};; esac\nexec /usr/bin/git "$@"\n'
    )
    (tools / "python").write_text(f'#!/bin/sh\nPATH={tools}:$PATH exec {sys.executable} "$@"\n')
    for tool in tools.iterdir():
        tool.chmod(0o755)
    ssh.configure(python=str(tools / "python"))
    task_id = ssh.run(command=["touch", str(ran)])
    until(gate.with_suffix(".reached").exists)
    server.post(f"/tasks/{task_id}/cancel")
    server.wait(task_id, "canceled")
    gate.touch()
    server.post(f"/tasks/{task_id}/archive")
    server.wait(task_id, lambda task: not task["workspace"].get("present", True))
    assert not ran.exists()
    assert ssh.files() == []


def test_nothing_of_the_agents_is_lost_when_its_copy_is_removed(ssh):
    server = ssh.start()
    commit(server.work, file="one\n")
    commit(server.work, file="two\n")
    shallow = server.folder / "shallow"
    git(server.folder, "clone", "-q", "--depth=1", f"file://{server.work}", shallow)
    work = """(echo stashed >file; git stash; git switch -c side; git commit --allow-empty -m Side
        git switch -; git init inner; echo nested >inner/file; echo kept >new
        echo state >"$WAKEFUL_STATE/file") >/dev/null 2>&1"""
    task_id = ssh.run({"shell": work}, cwd=str(shallow))
    server.wait(task_id, "review")
    branch = server.post(f"/tasks/{task_id}/accept")["workspace"]["branch"]
    until(lambda: not worktree(server, task_id).exists(), "the workspace to be removed")
    assert ssh.files() == []
    assert git(shallow, "show", f"{branch}:new") == "kept"
    assert git(shallow, "show", f"refs/wakeful/{task_id}/stash:file") == "stashed"
    assert git(shallow, "log", "-1", "--format=%s", f"refs/wakeful/{task_id}/heads/side") == "Side"

    server.post(f"/tasks/{task_id}/reopen")
    server.send(task_id, {"shell": 'cat new inner/file "$WAKEFUL_STATE/file"'})
    server.wait(task_id, "review")
    assert output(server, task_id).split() == ["kept", "nested", "state"]


def test_a_persons_edit_here_is_never_overwritten(ssh):
    server = ssh.start()
    commit(server.work, mine="", both="")
    task_id = ssh.run({"say": "Ready."})
    server.wait(task_id, "review")
    here, (there,) = worktree(server, task_id), ssh.root.glob("tasks/*/workspace")
    (here / "mine").write_text("person")
    (there / "theirs").write_text("agent")
    files = server.get(f"/tasks/{task_id}/changes")["files"]
    assert [file["path"] for file in files] == ["mine", "theirs"]

    (here / "both").write_text("person")
    (there / "both").write_text("agent")
    assert "'both'" in server.http.get(f"/tasks/{task_id}/changes").json()["detail"]
    assert (here / "both").read_text() == "person"
    (here / "both").write_text("")
    server.get(f"/tasks/{task_id}/changes")
    assert (here / "both").read_text() == "agent"


def test_either_side_is_made_again_from_the_other_if_it_vanishes(ssh):
    server = ssh.start('park_after = "0.1s"')
    commit(server.work, file="")
    task_id = ssh.run({"shell": "echo made >new"})
    until((worktree(server, task_id) / "new").exists)
    server.wait(task_id, lambda task: task["parked"])
    until(lambda: not ssh.busy())
    (ssh.root / "tasks" / task_id).rename(server.folder / "away")
    server.send(task_id, {"shell": "cat new"})
    server.wait_log("turn_ended", 2)
    server.wait(task_id, "review")
    assert output(server, task_id) == "made\n"
    assert "Its files on far are gone" in notices(server, task_id)

    server.wait(task_id, lambda task: task["parked"])
    server.get(f"/tasks/{task_id}/changes")
    worktree(server, task_id).rename(server.folder / "deleted")
    server.send(task_id, {"say": "Nothing new."})
    until((worktree(server, task_id) / "new").exists, "the work to come back")


def test_a_removal_that_was_cut_short_is_finished(ssh):
    server = ssh.start()
    task_id = ssh.run(command=["true"])
    server.wait(task_id, "completed")
    site = server.home / "remotes" / f"{task_id}.json"
    until(lambda: "runs" not in site.read_text())
    server.kill()
    (ssh.root / "runs" / f"{task_id}-1" / "journal").mkdir(parents=True)
    site.write_text(json.dumps({"runs": {f"{task_id}-1": {"host": "box", "saved": True}}}))
    server.start()
    until(lambda: not ssh.busy(), "the run's folder to be removed")


def test_a_failed_set_up_says_so_and_starts_no_agent(ssh):
    server = ssh.start()
    commit(server.work, **{".wakeful.toml": 'setup = "echo No compiler >&2; exit 7"'})
    task_id = ssh.run({"say": "Hi"}, attempts=1)
    server.decide(server.request(task_id), "approve")
    failure = server.request(task_id, "failure")
    assert (failure["exit_status"], failure["stderr"]) == (
        7,
        "No compiler\nThe set-up command failed",
    )
    assert happened(server) == []
