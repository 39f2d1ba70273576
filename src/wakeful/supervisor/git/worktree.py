"""A task's worktree: making it, reading its work, saving that, and removing it."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from wakeful.supervisor.git import submodules
from wakeful.supervisor.git.repository import Git, GitError, Repository, joined, safe_settings

REMOVED = ".removed"
"""Ends the name of a folder that is being deleted."""


class Worktree(Git):
    """An agent can rewrite the `.git` file in its folder, so git is never left to follow that."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        git_dir = _git_dir(repository, folder)
        if git_dir is None:
            raise GitError(f"{folder} is no longer a worktree of {repository.folder}")
        super().__init__(folder, safe_settings(repository.folder, folder, git_dir), git_dir)
        self.git_dir = git_dir

    @property
    def complete(self) -> bool:
        """The index is the last thing that `make` writes."""
        return (self.git_dir / "index").exists()

    def heads(self) -> list[str]:
        """HEAD, and what is being merged into it."""
        return [commit for name in ("HEAD", "MERGE_HEAD") if (commit := self.resolve(name))]

    def snapshot(self) -> str:
        """The tree of all its files that are not ignored. The agent's own index is left alone."""
        with self._own_index() as env:
            return self._write_tree(env)

    def commit(self, tree: str, message: str, branch: str) -> str:
        """A commit of this tree that has all of the worktree's history. No ref is moved."""
        parents = self.heads()
        tip = self.tip(branch)
        if tip and tip not in parents:  # The agent has left the task's branch.
            parents = self.line("merge-base", "--independent", *parents, tip).split()
        if len(parents) == 1 and self.tree_of(parents[0]) == tree:
            return parents[0]
        return self.commit_tree(tree, parents, message)

    def move_to(self, commit: str, branch: str) -> None:
        """Put the branch, HEAD and the index at a commit from `commit`. No file is touched."""
        self.run("update-ref", "-m", "wakeful: save", f"refs/heads/{branch}", commit)
        self.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        with self._own_index(keep=True) as env:
            self.run("read-tree", "--reset", commit, env=env)
        (self.git_dir / "MERGE_HEAD").unlink(missing_ok=True)

    def save(self, message: str, branch: str) -> str:
        commit = self.commit(self.snapshot(), message, branch)
        self.move_to(commit, branch)
        return commit

    def unsaved(self) -> list[str]:
        """After `save`, the work that no commit can hold: that in other repositories within it."""
        nested = [path for path in _untracked(self, {}) if path.endswith("/")]
        return nested + submodules.with_work(self, self.git_dir)

    def _write_tree(self, env: dict[str, str]) -> str:
        # Not `git add`, which runs git inside each submodule, under that one's config.
        options = ("-z", "--name-status", "--ignore-submodules=dirty")
        fields = self.fields("diff-files", *options, env=env)
        changed = dict(zip(fields[1::2], fields[::2], strict=True))
        if deleted := [path for path, status in changed.items() if status == "D"]:
            self.run(
                "update-index", "--force-remove", "-z", "--stdin", input=joined(deleted), env=env
            )
        paths = [path for path, status in changed.items() if status != "D"]
        if paths := paths + _untracked(self, env):
            adding = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.run("update-index", *adding, input=joined(paths), env=env)
        return self.line("write-tree", env=env)

    @contextlib.contextmanager
    def _own_index(self, keep: bool = False) -> Iterator[dict[str, str]]:
        """A copy, so that a kill leaves no lock behind and nothing half written."""
        with tempfile.TemporaryDirectory(prefix="wakeful-", dir=self.git_dir) as scratch:
            index = Path(scratch, "index")
            with contextlib.suppress(FileNotFoundError):
                shutil.copy2(self.git_dir / "index", index)  # Git judges files by its time, too.
            yield {"GIT_INDEX_FILE": str(index)}
            if keep:
                index.replace(self.git_dir / "index")


def make(repository: Repository, folder: Path, branch: str, base: str) -> Worktree:
    """Safe to repeat after a kill: a complete worktree is kept, and half of one is replaced."""
    git_dir = _git_dir(repository, folder)
    if git_dir and folder.is_dir() and (worktree := Worktree(repository, folder)).complete:
        return worktree
    if git_dir is None and folder.is_dir() and any(folder.iterdir()):
        raise GitError(f"{folder} is in the way, and is not a worktree; move it, then retry")
    remove(repository, folder)
    on = (folder, branch) if repository.tip(branch) else ("--no-track", "-b", branch, folder, base)
    repository.run("worktree", "add", "--quiet", "--no-checkout", *on)
    worktree = Worktree(repository, folder)
    with worktree._own_index(keep=True) as env:
        worktree.run("read-tree", "-u", "--reset", "HEAD", env=env)
        submodules.fill(worktree, worktree.git_dir, repository.folder)
    return worktree


def remove(repository: Repository, folder: Path) -> None:
    """The rename is the one step that counts, so a folder is never seen half deleted."""
    doomed = folder.with_name(folder.name + REMOVED)
    delete(doomed)
    with contextlib.suppress(FileNotFoundError):
        folder.rename(doomed)
    if git_dir := _git_dir(repository, folder):
        delete(git_dir)
    delete(doomed)


def delete(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # Some tools make their caches read-only.
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def _git_dir(repository: Repository, folder: Path) -> Path | None:
    """The repository's own record of where the worktree is."""
    for git_dir in (repository.common / "worktrees").glob(f"{folder.name}*"):
        with contextlib.suppress(OSError):
            link = os.fsdecode((git_dir / "gitdir").read_bytes()).removesuffix("\n")
            if (git_dir / link).parent.resolve() == folder.resolve():
                return git_dir
    return None


def _untracked(git: Git, env: dict[str, str]) -> list[str]:
    """A repository among them ends in a slash, and `update-index` passes over it."""
    return git.fields("ls-files", "-z", "--others", "--exclude-standard", env=env)
