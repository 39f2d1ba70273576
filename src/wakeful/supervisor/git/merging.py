"""Merging into the user's branch. The merge is worked out apart, so a conflict touches nothing."""

import os
from pathlib import Path

from wakeful.supervisor.git.repository import GitError, Repository, listing

CONFLICT = "merge_conflict"
DIRTY = "merge_dirty_checkout"


class Refused(GitError):
    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


def merge(repository: Repository, commit: str, target: str, message: str) -> str:
    """Returns the commit that `target` is then at. Repeating it changes nothing."""
    tip = repository.tip(target)
    if tip and repository.contains(tip, commit):
        return tip
    checkout = _checkout_of(repository, target)
    if tip is None and checkout is None:
        raise GitError(f"The branch {target} no longer exists")
    if tip and not repository.contains(commit, tip):
        tree = _merged_tree(repository, tip, commit, target)
        if tree == repository.tree_of(tip):
            return tip
        commit = repository.commit_tree(tree, [tip, commit], message)
    if checkout is None:
        repository.run("update-ref", "-m", message, f"refs/heads/{target}", commit, tip or "")
    else:
        _advance(checkout, commit)
    return commit


def _merged_tree(repository: Repository, tip: str, commit: str, target: str) -> str:
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    done = repository.attempt("merge-tree", *options, tip, commit)
    tree, *conflicts = os.fsdecode(done.stdout).removesuffix("\0").split("\0")
    if done.returncode == 129:
        raise GitError(f"{target} has moved on, and merging into it then needs git 2.38 or later")
    if done.returncode == 1 and tree:
        raise Refused(CONFLICT, f"The work conflicts with {target} in {listing(conflicts, 20)}")
    if done.returncode:
        raise repository.failure(done)
    return tree


def _checkout_of(repository: Repository, target: str) -> Repository | None:
    """The worktree whose files must move with the branch."""
    ref, common = f"refs/heads/{target}", repository.common
    for pattern in ("rebase-*/head-name", "worktrees/*/rebase-*/head-name"):
        if any(os.fsdecode(path.read_bytes()).strip() == ref for path in common.glob(pattern)):
            raise Refused(DIRTY, f"{target} is being rebased; finish that first")
    if repository.branch() == target:
        return repository
    folder = repository.line("for-each-ref", "--count=1", "--format=%(worktreepath)", ref)
    return Repository(folder) if folder and Path(folder).is_dir() else None


def _advance(checkout: Repository, commit: str) -> None:
    if dirty := checkout.status(untracked=False):
        detail = f"{checkout.folder} has uncommitted changes to {listing(dirty)}"
        raise Refused(DIRTY, f"{detail}; commit or stash them")
    # On an unborn branch git would overwrite ignored files, whatever it is told.
    if blocking := _in_the_way(checkout, commit):
        detail = f"The merge would overwrite untracked files in {checkout.folder}"
        raise Refused(DIRTY, f"{detail}: {listing(blocking)}; move them")
    # The branch's own `mergeOptions` could ask for a squash, or name a strategy to run.
    own = {f"branch.{checkout.branch()}.mergeOptions": "--ff-only"}
    options = ("--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore")
    try:
        checkout.with_settings(own).run("merge", *options, commit)
    except GitError as error:
        raise Refused(DIRTY, error.detail) from None


def _in_the_way(checkout: Repository, commit: str) -> list[str]:
    head = checkout.resolve("HEAD") or checkout.empty_tree()
    options = ("-r", "-z", "--name-only", "--diff-filter=A")
    added = checkout.fields("diff-tree", *options, head, commit)
    taken = [path for path in added if (checkout.folder / path).is_file()]
    # Where names have no case, a file that was only renamed to another case is still there.
    tracked = {path.casefold() for path in checkout.fields("ls-files", "-z")} if taken else ()
    return [path for path in taken if path.casefold() not in tracked]
