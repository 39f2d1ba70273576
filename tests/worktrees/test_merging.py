from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import until
from tests.worktrees.conftest import FILES
from tests.worktrees.repo import GIT, Repo


def refused(repo, task):
    """The failure that a merge opens, having changed nothing."""
    before, reply = repo.state(), repo.accept(task, merge=True)
    assert (reply.status_code, reply.json()["code"]) == (409, "merge_failed")
    assert repo.state() == before
    task = repo.server.task(task["id"])
    assert task["state"] == "needs_input"
    return task["pending"][0]


def conflicting(repo):
    task = repo.work("echo agent > a.txt; echo x > x")
    repo.commit({"a.txt": "user\n", "theirs": ""})
    return task


def test_the_whole_loop_on_each_database(either, tmp_path):
    repo = Repo(tmp_path / "repo", either, FILES)
    task = repo.merge(repo.work("echo new > a.txt", title="Shorten it"))
    assert task["state"] == "completed"
    assert task["workspace"]["merged"] == repo.git("rev-parse", "main")
    assert (repo.read("a.txt"), repo.git("log", "-1", "--format=%s")) == ("new\n", "Shorten it")
    repo.released(task)
    assert repo.changed(task) == {"a.txt": "modified"}


def test_accept_keeps_the_branch_and_frees_it(repo):
    task = repo.work("echo x > x")
    assert repo.accept(task).json()["state"] == "completed"
    assert repo.saved(task, "x") == "x" and not (repo.path / "x").exists()
    repo.released(task)
    repo.git("merge", task["workspace"]["branch"])
    assert repo.changed(task) == {"x": "added"}
    repo.git("switch", task["workspace"]["branch"])


def test_five_tasks_merge_at_once(repo):
    ids = [repo.start(f"echo {n} > {n}") for n in range(5)]
    tasks = [repo.server.wait(each, "review") for each in ids]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(repo.merge, tasks))
    assert [repo.read(str(n)) for n in range(5)] == [f"{n}\n" for n in range(5)]
    assert repo.git("status", "--porcelain") == ""
    assert [repo.changed(task) for task in tasks] == [{str(n): "added"} for n in range(5)]


@pytest.mark.parametrize("merge", [True, False])
def test_work_that_changed_since_the_review_is_not_accepted(repo, merge):
    task = repo.work("echo x > x")
    tree, before = repo.changes(task)["tree"], repo.state()
    (repo.folder(task) / "x").write_text("y\n")
    assert repo.accept(task, merge=merge, reviewed=tree).json()["code"] == "changed_since_review"
    assert (repo.state(), repo.server.task(task["id"])["state"]) == (before, "review")


def test_only_a_finished_task_is_merged_and_only_by_who_may_decide(repo):
    server = repo.server
    task = repo.work("echo x > x")
    runner = server.client(server.post("/tokens", scopes=["read", "run"])["token"])
    assert runner.post(f"/tasks/{task['id']}/accept", json={"merge": True}).status_code == 403
    server.send(task["id"], {"sleep": 60})
    assert repo.accept(task, merge=True).json()["code"] == "wrong_state"
    assert not (repo.path / "x").exists()


def test_a_conflict_is_handed_to_the_agent(repo):
    task = conflicting(repo)
    failure = refused(repo, task)
    assert failure["reason"] == "The work conflicts with main in a.txt"
    assert failure["actions"][0] == "hand_over"
    repo.server.decide(failure, "hand_over")
    repo.server.wait(task["id"], "review")
    assert "git merge main" in repo.server.agent_log("prompt")[-1]["text"]
    # It resolves the conflict and, as agents do, forgets to commit.
    repo.more(task, f"git add .; {GIT} commit -m x; {GIT} merge main; echo both > a.txt")
    assert repo.changed(task) == {"a.txt": "modified", "x": "added"}
    repo.merge(task)
    assert repo.git("status", "--porcelain") == "" and repo.read("a.txt") == "both\n"


def test_a_failed_merge_can_be_left_or_overtaken(repo):
    task = conflicting(repo)
    repo.server.decide(refused(repo, task), "skip")
    refused(repo, repo.server.wait(task["id"], "review"))
    assert repo.more(task, "echo y > y")["pending"] == []
    refused(repo, task)
    accepted = repo.accept(task).json()
    assert (accepted["state"], accepted["pending"]) == ("completed", [])


def test_a_dirty_checkout_changes_nothing_until_it_is_clean(repo):
    task = repo.work("echo x > x")
    repo.write({"a.txt": "unsaved\n"})
    first = refused(repo, task)
    assert "uncommitted changes to a.txt" in first["reason"] and "hand_over" in first["actions"]
    repo.server.decide(first, "retry")
    second = repo.server.request(task["id"])
    assert (second["series"], second["round"]) == (first["id"], 2)
    repo.commit({})
    repo.server.decide(second, "retry")
    repo.server.wait(task["id"], "completed")
    assert (repo.read("x"), repo.read("a.txt")) == ("x\n", "unsaved\n")
    assert repo.server.get(f"/requests/{second['id']}")["state"] == "resolved"


def test_merging_again_merges_only_what_was_reviewed(repo):
    task = repo.work("echo x > x")
    repo.write({"a.txt": "unsaved\n"})
    failure = refused(repo, task)
    repo.commit({})
    (repo.folder(task) / "x").write_text("unreviewed\n")
    repo.server.decide(failure, "retry")
    assert "changed since it was reviewed" in repo.server.request(task["id"])["reason"]
    assert not (repo.path / "x").exists()
    assert repo.merge(task)["pending"] == []


@pytest.mark.parametrize("name", ["notes", ".env", "folder/inside"])
def test_the_users_untracked_and_ignored_files_are_never_overwritten(repo, name):
    top = name.partition("/")[0]
    task = repo.work(f"echo agent > {top}; git add -f {top}")
    repo.write({name: "mine\n"})
    assert top in refused(repo, task)["reason"]
    assert repo.read(name) == "mine\n"


def test_the_target_is_merged_into_wherever_it_is_checked_out(repo, tmp_path):
    first, second = repo.work("echo x > x"), repo.work("echo y > y")
    repo.git("switch", "-c", "other")
    repo.write({"a.txt": "unsaved\n"})
    repo.merge(first)
    assert repo.git("show", "main:x") == "x" and not (repo.path / "x").exists()
    repo.git("worktree", "add", tmp_path / "main", "main")
    repo.merge(second)
    assert (tmp_path / "main/y").exists()


def test_what_a_rewound_target_would_get_back_is_shown(repo):
    repo.commit({"dropped": ""})
    task = repo.work("echo x > x")
    repo.git("reset", "--hard", "HEAD~")
    assert repo.changed(task) == {"dropped": "added", "x": "added"}


def test_a_merge_that_a_kill_cuts_off_is_finished_and_not_made_twice(own):
    server, task = own.server, own.work("echo agent > a.txt")
    own.commit({".gitattributes": "a.txt filter=slow\n"})
    tree = own.changes(task)["tree"]
    with own.slow_checkouts() as reached, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(own.accept, task, merge=True, reviewed=tree)
        reached()
        server.kill()
    assert reply.exception()
    until(lambda: own.git("log", "-1", "--format=%s").startswith("Merge branch"))
    tip = own.git("rev-parse", "main")
    server.start()
    assert own.accept(task, merge=True, reviewed=tree).json()["workspace"]["merged"] == tip
    assert (own.git("rev-parse", "main"), own.read("a.txt")) == (tip, "agent\n")


def test_a_reopened_task_shows_and_merges_only_its_new_work(repo):
    task = repo.merge(repo.work("echo x > x"))
    repo.released(task)
    repo.git("branch", "-d", task["workspace"]["branch"])
    repo.server.post(f"/tasks/{task['id']}/reopen")
    repo.more(task, "cp x y")
    assert repo.changed(task) == {"y": "added"}
    repo.merge(task)
    assert repo.read("y") == "x\n"


def test_files_outside_a_sparse_checkout_are_not_taken_for_deleted(repo):
    repo.git("sparse-checkout", "set", "--sparse-index", "docs")
    task = repo.work("test ! -e src && echo x > x")
    repo.released(repo.merge(task))
    assert repo.changed(task) == {"x": "added"}
    assert repo.git("diff", "main", task["workspace"]["branch"]) == ""
    assert repo.git("show", "main:src/b.txt") == "bee"


def test_a_shallow_clone_and_a_linked_worktree_can_be_started_from(repo, tmp_path):
    repo.commit({"a.txt": "later\n"})
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    repo.git("worktree", "add", tmp_path / "linked")
    for name in ("shallow", "linked"):
        repo.merge(repo.work("cp a.txt x", cwd=str(tmp_path / name)))
        assert (tmp_path / name / "x").read_text() == "later\n"
    assert not (repo.path / "x").exists()
