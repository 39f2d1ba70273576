import shutil
from pathlib import Path

from tests.worktrees.repo import Repo


def test_agents_get_a_worktree_and_a_branch_each(repo):
    ids = [repo.start(f"echo {n} > a.txt", title="Fix the login!") for n in range(5)]
    for number, task in enumerate(repo.server.wait(each, "review") for each in ids):
        space = task["workspace"]
        assert space["branch"] == f"wakeful/{task['id']}-fix-the-login"
        assert (space["target"], space["base"]) == ("main", repo.git("rev-parse", "HEAD"))
        assert Path(space["path"], "a.txt").read_text() == f"{number}\n"
    assert repo.git("status", "--porcelain") == ""


def test_what_runs_in_place(repo, tmp_path):
    (repo.path / "build").mkdir()
    command = repo.server.run(command=["touch", "command"], cwd=str(repo.path))
    tasks = [
        repo.work("touch asked", in_place=True),
        repo.work("touch outside", cwd=str(tmp_path)),
        repo.work("touch ignored", cwd=str(repo.path / "build")),
        repo.server.wait(command, "completed"),
    ]
    assert [task["workspace"] for task in tasks] == [None] * 4
    for name in ("asked", "../outside", "build/ignored", "command"):
        assert (repo.path / name).exists()
    refused = repo.accept(tasks[0], merge=True)
    assert refused.status_code == 409 and "works in place" in refused.json()["detail"]


def test_without_git_a_task_runs_in_place_and_says_so(servers, tmp_path):
    server = servers(env={"PATH": "/nowhere"}).start()
    repo = Repo(tmp_path / "repo", server, {"a": ""})
    task = server.post("/tasks", agent="scripted", prompt="Hi", cwd=str(repo.path))
    assert "git is not installed" in task["note"]
    assert server.wait(task["id"], "review")["workspace"] is None


def test_a_repository_that_git_cannot_read_is_refused_with_the_reason(repo):
    repo.write({".git/config": "[broken"})
    body = {"agent": "scripted", "prompt": "Hi", "cwd": str(repo.path)}
    refused = repo.server.http.post("/tasks", json=body)
    assert refused.status_code == 400 and "bad config" in refused.json()["detail"]


def test_uncommitted_changes_are_named_and_not_seen(repo):
    repo.write({"a.txt": "mine\n", "new.txt": ""})
    task = repo.server.post("/tasks", agent="scripted", prompt="Hi", cwd=str(repo.path))
    assert task["note"] == "The agent will not see your uncommitted changes to a.txt, new.txt"
    repo.server.wait(task["id"], "review")
    assert repo.notices(task) == [task["note"]]
    assert repo.changed(task) == {}


def test_a_task_from_a_subfolder_works_in_that_subfolder(repo):
    task = repo.work("mv b.txt c.txt", cwd=str(repo.path / "src"))
    assert task["workspace"]["path"] == str(repo.folder(task) / "src")
    assert repo.changed(task) == {"src/c.txt": "renamed"}


def test_a_waiting_task_starts_from_where_it_was_made(repo):
    task = repo.server.wait(repo.start("cp a.txt seen", start=False), lambda t: t["workspace"])
    assert repo.changed(task) == {}
    repo.git("switch", "-c", "other")
    repo.commit({"a.txt": "other\n"})
    repo.server.post(f"/tasks/{task['id']}/start")
    assert repo.server.wait(task["id"], "review")["workspace"]["target"] == "main"
    assert (repo.folder(task) / "seen").read_text() == "one\ntwo\nthree\n"


def test_a_branch_named_wakeful_is_not_in_the_way(repo):
    repo.git("branch", "wakeful")
    assert repo.work()["workspace"]["branch"].startswith("wakeful-")


def test_an_unborn_branch_gets_its_first_commits(one, tmp_path):
    repo = Repo(tmp_path / "new", one)
    first, second = repo.work("echo 1 > first"), repo.work("echo 2 > second")
    assert repo.changed(first) == {"first": "added"}
    repo.merge(first)
    assert repo.changed(second) == {"second": "added"}
    repo.merge(second)
    assert repo.git("ls-files").split() == ["first", "second"]
    assert repo.git("status", "--porcelain") == ""


def test_a_detached_head_has_nothing_to_merge_into(repo):
    repo.git("switch", "--detach")
    task = repo.work("echo x > x")
    assert repo.changes(task)["target"] is None
    assert "detached HEAD" in repo.accept(task, merge=True).json()["detail"]
    assert repo.accept(task).json()["state"] == "completed"
    assert repo.saved(task, "x") == "x"


def test_a_workspace_that_cannot_be_made_is_a_failure_that_can_be_retried(repo):
    repo.write({".wakeful.toml": "set_up = 'make'"})
    task = repo.server.wait(repo.start(), "failed")
    assert "unknown field `set_up`" in task["pending"][0]["reason"]
    repo.write({".wakeful.toml": ""})
    repo.server.decide(task["pending"][0], "retry")
    repo.server.wait(task["id"], "review")


def test_a_worktree_that_was_deleted_by_hand_is_made_again(repo):
    task = repo.work()
    repo.server.post(f"/tasks/{task['id']}/cancel")
    repo.server.wait(task["id"], "canceled")
    shutil.rmtree(repo.folder(task))
    repo.server.post(f"/tasks/{task['id']}/reopen")
    repo.more(task, "rm a.txt")
    assert repo.changed(task) == {"a.txt": "deleted"}


def test_a_kill_during_the_checkout_is_harmless(own):
    own.commit({".gitattributes": "a.txt filter=slow\n"})
    with own.slow_checkouts() as reached:
        task_id = own.start("echo x > x")
        reached()
        own.server.restart()
    assert own.changed(own.server.wait(task_id, "review")) == {"x": "added"}
    assert len(own.git("worktree", "list").splitlines()) == 2
