"""What a repository may ask for, and what it cannot make wakeful run."""

import json

from tests.support.server import alive
from tests.support.waiting import until


def asking(repo, line, agent="true", **fields):
    repo.write({".wakeful.toml": f"setup = {json.dumps(line)}"})
    return repo.server.request(repo.start(agent, **fields), "approval")


def output(repo, task_id):
    return "".join(event["data"]["text"] for event in repo.server.events(task_id, "output"))


def test_the_command_runs_at_the_top_once_it_is_approved(repo):
    line = "echo preparing; echo ready > made"
    request = asking(repo, line, "cp ../made seen", cwd=str(repo.path / "src"))
    task = repo.server.task(request["task"])
    assert (task["state"], request["proposal"]["command"]) == ("needs_input", line)
    assert not (repo.folder(task) / "made").exists()
    repo.server.decide(request, "approve")
    repo.server.wait(task["id"], "review")
    assert output(repo, task["id"]) == "preparing\n"
    assert repo.changed(task) == {"made": "added", "src/seen": "added"}
    assert asking(repo, line)["id"] != request["id"]


def test_a_denied_command_is_left_out(repo):
    request = asking(repo, "touch made")
    repo.server.decide(request, "deny")
    assert repo.changed(repo.server.wait(request["task"], "review")) == {}


def test_always_covers_that_command_in_a_fresh_worktree_only(repo):
    repo.server.decide(asking(repo, "touch made"), "approve", grant="always")
    task = repo.work()
    assert repo.changed(task) == {"made": "added"}
    repo.server.post(f"/tasks/{task['id']}/archive")
    repo.released(task)
    repo.server.send(task["id"], {"say": "Back."})
    repo.server.decide(repo.server.request(task["id"], "approval"), "approve")
    repo.server.wait(task["id"], lambda _: repo.server.text(task["id"]) == "Back.")
    assert asking(repo, "touch other")["state"] == "pending"


def test_a_failure_can_be_retried_or_skipped(repo):
    server = repo.server
    request = asking(repo, "echo no network >&2; exit 3")
    server.decide(request, "approve")
    first = server.request(request["task"], "failure")
    assert (first["code"], first["exit_status"], first["stderr"]) == (
        "setup_failed",
        3,
        "no network",
    )
    server.decide(first, "retry")
    second = server.request(request["task"], "failure")
    assert second["round"] == 2
    server.decide(second, "skip")
    server.wait(request["task"], "review")


def test_canceling_ends_the_command(repo):
    request = asking(repo, "sleep 600 & echo $!; wait")
    repo.server.decide(request, "approve")
    pid = int(until(lambda: output(repo, request["task"])))
    assert "set-up" in repo.server.task(request["task"])["next_action"]
    repo.server.post(f"/tasks/{request['task']}/cancel")
    repo.server.wait(request["task"], "canceled")
    assert not alive(pid)


def test_the_command_outlives_the_server_and_is_resumed_after_a_power_cut(own):
    server, gate = own.server, own.server.folder / "gate"
    request = asking(own, f"echo began; until test -e {gate}; do sleep 0.02; done")
    task_id = request["task"]
    server.restart().decide(request, "approve")
    until(lambda: output(own, task_id))
    server.restart().power_cut()
    server.start().wait(task_id, lambda task: task["interrupted"])
    gate.touch()
    server.post(f"/tasks/{task_id}/resume", **{"continue": True})
    server.wait(task_id, "review")
    assert output(own, task_id) == "began\n" * 2
    assert len(server.agent_log("prompt")) == 1


def test_only_ignored_files_inside_the_checkout_are_copied(repo):
    repo.write({".env": "KEY=1", "build/a/b": "", "notes": "", "src/.gitignore": "key\n"})
    repo.write({"src/key": "", ".wakeful.toml": "copy = ['.env', 'build', 'notes', 'src/key']"})
    task = repo.work()
    names = (".env", "build/a/b", "notes", "src/key")
    assert [(repo.folder(task) / name).exists() for name in names] == [True, True, False, False]
    assert repo.changed(task) == {}
    repo.write({".wakeful.toml": "copy = ['../*']"})
    assert "outside repository" in repo.server.request(repo.start(), "failure")["reason"]


def test_a_repositorys_hooks_and_config_run_nothing(repo, tmp_path):
    repo.commit({".gitattributes": "*.txt diff=x merge=x\n"})
    sign, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\necho $0 >> {sign}\n")
    program.chmod(0o755)
    for hook in ("post-checkout", "post-merge", "reference-transaction", "post-index-change"):
        (repo.path / ".git/hooks" / hook).symlink_to(program)
    for key in ("core.fsmonitor", "diff.x.textconv", "diff.external", "merge.x.driver"):
        repo.git("config", key, program)
    repo.git("config", "gpg.program", program)
    repo.git("config", "commit.gpgSign", "true")
    first, second = repo.work("echo 1 > a.txt"), repo.work("echo 2 > a.txt")
    repo.server.get(f"/tasks/{first['id']}/changes/patches", tree=repo.changes(first)["tree"])
    repo.released(repo.merge(first))
    assert repo.accept(second, merge=True).json()["code"] == "merge_failed"
    assert not sign.exists()


def test_a_repositorys_own_filter_runs_only_if_the_user_trusts_it(own):
    own.commit({".gitattributes": "*.txt filter=shout\n"})
    own.git("config", "filter.shout.smudge", "tr a-z A-Z")
    own.git("config", "filter.shout.clean", "tr A-Z a-z")
    failure = own.server.request(own.start(), "failure")
    assert "wakeful.trust" in failure["reason"]
    (own.server.folder / "user/.gitconfig").write_text(f"[wakeful]\ntrust = {own.path}\n")
    own.server.decide(failure, "retry")
    task = own.server.wait(failure["task"], "review")
    assert (own.folder(task) / "src/b.txt").read_text() == "BEE\n"


def test_a_rewritten_git_file_does_not_redirect_wakeful(repo):
    task = repo.work("rm .git; git init; git config core.excludesFile a.txt; touch one")
    assert repo.changed(task) == {"one": "added"}


def test_ignored_files_are_kept_when_the_worktree_goes_and_return_with_it(repo):
    server = repo.server
    line = "mkdir -p build/node_modules; echo 1 > build/report; touch .env build/node_modules/x"
    task = repo.work(line)
    folder, shelf = repo.folder(task), server.home / "states" / task["id"] / "ignored"
    server.post(f"/tasks/{task['id']}/accept")
    until(lambda: not folder.exists())
    kept = {str(path.relative_to(shelf)) for path in shelf.rglob("*") if path.is_file()}
    assert kept == {".env", "build/report"}
    assert str(shelf) in server.events(task["id"], "notice")[-1]["data"]["text"]
    server.post(f"/tasks/{task['id']}/reopen")
    server.send(task["id"])
    server.wait(task["id"], "review")
    assert (folder / "build/report").read_text() == "1\n"
