"""Nothing destroys unmerged work."""

import shutil

import pytest

from tests.support.waiting import until
from tests.worktrees.repo import GIT, Repo


def archive(repo, task):
    repo.server.post(f"/tasks/{task['id']}/archive")


def kept_because(repo, task):
    return until(lambda: [text for text in repo.notices(task) if str(repo.folder(task)) in text])[0]


@pytest.fixture
def with_submodule(repo, tmp_path):
    library = Repo(tmp_path / "library", None, {"lib.txt": "library\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor/lib")
    repo.commit({})
    shutil.rmtree(library.path)  # Nothing is fetched.
    return repo


def test_archiving_saves_the_work_and_a_message_brings_it_back(repo):
    task = repo.work("echo new > new; echo edited > a.txt; mkdir -p build/x; chmod 500 build")
    archive(repo, task)
    repo.released(task)
    assert (repo.saved(task, "new"), repo.saved(task, "a.txt")) == ("new", "edited")
    assert len(repo.git("worktree", "list").splitlines()) == 1
    repo.more(task, "cp new again")
    assert repo.changed(task) == {"a.txt": "modified", "again": "added", "new": "added"}


def test_an_archived_task_is_merged_from_its_branch(repo):
    task = repo.work("echo new > new")
    archive(repo, task)
    repo.released(task)
    repo.merge(task)
    assert repo.read("new") == "new\n"


def test_deleting_a_canceled_task_leaves_its_work_on_the_branch(repo):
    task = repo.work("echo new > new")
    repo.server.post(f"/tasks/{task['id']}/cancel")
    repo.server.wait(task["id"], "canceled")
    assert (repo.folder(task) / "new").exists()
    repo.server.post(f"/tasks/{task['id']}/delete")
    assert repo.saved(task, "new") == "new" and not repo.folder(task).exists()


def test_commits_off_the_branch_are_saved_too(repo):
    commit = f"git add .; {GIT} commit -m"
    task = repo.work(f"touch on; {commit} on; git switch --detach HEAD~; touch off; {commit} off")
    archive(repo, task)
    repo.released(task)
    subjects = repo.git("log", "--format=%s", task["workspace"]["branch"]).split("\n")
    assert {"on", "off"} < set(subjects)


def test_a_submodule_is_checked_out_and_does_not_keep_the_worktree(with_submodule):
    repo = with_submodule
    task = repo.work("cp vendor/lib/lib.txt copy; git status")
    assert repo.server.agent_log("shell")[-1]["code"] == 0
    assert repo.changed(task) == {"copy": "added"}
    repo.merge(task)
    repo.released(task)
    assert repo.read("copy") == "library\n" and repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("line", "where"),
    [
        ("cd vendor/lib; echo x > x", "vendor/lib"),
        (f"cd vendor/lib; echo x > x; git add x; {GIT} commit -m x", "vendor/lib"),
        ("git init nested; echo x > nested/x", "nested/"),
    ],
)
def test_work_that_the_branch_cannot_hold_keeps_the_worktree(with_submodule, line, where):
    repo = with_submodule
    task = repo.work(line)
    archive(repo, task)
    assert f"cannot hold the work in {where}" in kept_because(repo, task)
    assert not repo.server.http.post(f"/tasks/{task['id']}/delete", json={}).is_success
    assert (repo.folder(task) / where / "x").exists()


def test_a_worktree_whose_repository_has_gone_is_kept(repo):
    task = repo.work("echo x > x")
    shutil.rmtree(repo.path)
    archive(repo, task)
    assert "could not be saved" in kept_because(repo, task)
    assert (repo.folder(task) / "x").exists()


def test_the_next_server_finishes_a_removal(own):
    task = own.work("echo x > x")
    lock = own.path / f".git/refs/heads/{task['workspace']['branch']}.lock"
    lock.touch()
    archive(own, task)
    kept_because(own, task)
    own.server.kill()
    lock.unlink()
    own.server.start()
    own.released(task)
    assert own.saved(task, "x") == "x"
