"""A task's work as a reviewer sees it, and keeping or merging exactly that."""

import contextlib

from msgspec import Struct

from wakeful.core import facts as f
from wakeful.core.changes import Changes, Patch
from wakeful.core.problems import Problem
from wakeful.core.requests import Decision
from wakeful.core.shapes import Page
from wakeful.core.task import Task
from wakeful.supervisor.batch import Work
from wakeful.supervisor.git import GitError, Repository, Worktree, diffs, merging, off_loop
from wakeful.supervisor.git.repository import listing
from wakeful.supervisor.lifecycle import actions, workspace
from wakeful.supervisor.workspaces.place import Place, lock

_ACTIONS: dict[str, tuple[Decision, ...]] = {
    merging.CONFLICT: ("hand_over", "retry", "skip"),
    merging.DIRTY: ("retry", "hand_over", "skip"),
}


class _State(Struct):
    repository: Repository
    worktree: Worktree | None
    branch: str
    heads: list[str]
    base: str

    def tree(self) -> str:
        return self.worktree.snapshot() if self.worktree else self.repository.tree_of(self.heads[0])


def has_branch(task: Task) -> bool:
    return bool(task.workspace and task.workspace.branch)


def require_branch(task: Task) -> None:
    if not has_branch(task):
        why = "has no workspace yet" if task.spec.isolated and not task.workspace else ""
        why = why or ("began outside a repository" if task.workspace else "works in place")
        raise Problem("wrong_state", f"Task {task.id} {why}, so it has no branch of its own")


def _state(place: Place) -> _State:
    space, repository = place.space, place.repository()
    assert space.branch
    worktree = place.worktree(repository)
    base = space.base or repository.empty_tree()
    if worktree:
        heads = worktree.heads() or [base]
    elif tip := repository.tip(space.branch):
        heads = [tip]
    elif place.task.runs:
        raise Problem("not_found", f"The branch {space.branch} no longer exists")
    else:
        return _State(repository, None, space.branch, [base], base)
    # From where a merge would start, so that what is shown is all that it would bring in.
    target = space.target and not space.merged and repository.tip(space.target)
    shared = target and repository.ask("merge-base", target, *heads)
    merged_by_hand = shared in heads and not worktree and repository.contains(heads[0], base)
    base = shared if shared and not merged_by_hand else base
    return _State(repository, worktree, space.branch, heads, base)


async def changes(place: Place) -> Changes:
    def compare() -> Changes:
        state = _state(place)
        tree = state.tree()
        files = [file.change for file in diffs.files(state.repository, state.base, tree)]
        return Changes(tree, state.base, state.branch, place.space.target, files)

    await place.bring_back()
    return await off_loop(compare)


async def patches(place: Place, tree: str, paths: tuple[str, ...], start: int) -> Page[Patch]:
    def read() -> Page[Patch]:
        state = _state(place)
        if not state.repository.resolve(f"{tree}^{{tree}}"):
            raise Problem("not_found", f"There is no tree {tree}; get the task's changes again")
        files = diffs.files(state.repository, state.base, tree)
        if wanted := set(paths):
            files = [file for file in files if file.change.path in wanted]
        found = diffs.patches(state.repository, state.base, tree, files[start:])
        end = start + len(found)
        return Page(found, str(end) if end < len(files) else None)

    return await off_loop(read)


async def keep(place: Place, reviewed: str | None) -> str | None:
    """Commit the work to the task's branch. Returns anything that the person should know."""

    def save() -> None:
        state = _state(place)
        commit = _commit(place, state, _as_reviewed(state, reviewed))
        if state.worktree:
            state.worktree.move_to(commit, state.branch)

    try:
        await place.bring_back()
        await off_loop(save)
    except Problem as problem:
        if reviewed:
            raise
        return f"Its work is still in its workspace, not on its branch. {problem.detail}"
    return None


async def merge(place: Place, reviewed: str | None, by: str) -> str | None:
    """Merge the work and accept the task, or change nothing and open a failure."""
    target = place.space.target
    if target is None:
        detail = "The task began at a detached HEAD, so there is no branch to merge into. Accept it"
        raise Problem("wrong_state", f"{detail}, then run: git merge {place.space.branch}")
    await place.bring_back()
    state = await off_loop(_state, place)
    tree = await off_loop(_as_reviewed, state, reviewed)

    def land() -> tuple[str, list[str]]:
        commit = _commit(place, state, tree)
        message = f"Merge branch '{state.branch}'\n\n{place.message}"
        merged = merging.merge(state.repository, commit, target, message)
        left: list[str] = []
        # The merge has happened. Should this fail, the work is saved again before any removal.
        with contextlib.suppress(GitError, OSError):
            if state.worktree:
                state.worktree.move_to(commit, state.branch)
                left = state.worktree.unsaved()
        return merged, left

    try:
        async with lock(f"merge into {target}"):
            merged, left = await off_loop(land)
    except GitError as error:
        code = error.kind if isinstance(error, merging.Refused) else "merge_error"
        with contextlib.suppress(Problem):  # A runner's copy needs the target, for a hand-over.
            await place.runner.place(place.task)
        await refuse(place, code, error.detail, tree, by)
        raise Problem("merge_failed", f"Nothing was merged. {error.detail}") from None

    def accept(work: Work) -> str | None:
        workspace.drop_merge(work, "resolved")
        workspace.change(work, merged=merged, base=state.base)
        work.emit(f.Notice(f"Merged into {target} as {merged[:12]} by {by}"))
        try:
            actions.accept(work, by)
        except Problem:
            return "The reviewed work was merged, but the task had moved on, so it stays open"
        return f"Work inside {listing(left)} is no part of this merge" if left else None

    return await place.record(accept)


async def refuse(place: Place, code: str, reason: str, tree: str | None, by: str) -> None:
    """Without a `tree`, there is nothing that could be merged again."""
    offered = _ACTIONS.get(code, ("retry", "skip")) if tree else ("skip",)

    def record(work: Work) -> None:
        task = work.task
        if not task.stop_requested and (task.state == "review" or workspace.merge_failure(task)):
            workspace.merge_failed(work, code, reason, tree, offered, by)

    await place.record(record)


def _as_reviewed(state: _State, reviewed: str | None) -> str:
    tree = state.tree()
    if reviewed and reviewed != tree:
        detail = "The work has changed since it was reviewed, so nothing was done. Review it again"
        raise Problem("changed_since_review", detail, tree=tree)
    return tree


def _commit(place: Place, state: _State, tree: str) -> str:
    if state.worktree is None:
        return state.heads[0]
    return state.worktree.commit(tree, place.message, state.branch)
