"""Removing a workspace, once all of its work is on its branch."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from wakeful.core import facts as f
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.core.text import visible
from wakeful.supervisor.batch import Work
from wakeful.supervisor.git import GitError, Worktree, ignored, off_loop, worktree
from wakeful.supervisor.git.repository import listing
from wakeful.supervisor.lifecycle import workspace
from wakeful.supervisor.workspaces.place import Place, held

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor


def in_use(task: Task) -> bool:
    """Sub-tasks work in their parent's folder."""
    return workspace.wanted(task) or bool(task.subtasks and not task.spec.runner)


async def release(supervisor: Supervisor, task: Task) -> None:
    """Save the work to its branch, then remove the folder. Raises Problem rather than lose any."""
    if task.spec.isolated:
        async with held(supervisor, task.id) as place:
            await release_held(place)


async def release_held(place: Place) -> None:
    task = place.task
    if task.workspace is None or not (task.workspace.present or place.folder.exists()):
        return
    busy = Problem("wrong_state", f"Task {task.id}, or a sub-task, is still using its workspace")
    if in_use(task):
        raise busy
    if task.workspace.present:
        await place.runner.discard(task)
    await off_loop(_save, place)

    def give_up(work: Work) -> bool:
        unused = not in_use(work.task) and work.task.runs == task.runs
        if unused:
            workspace.change(work, present=False, setup=None, approved=False)
        return unused

    # The record first, so that no run can begin in a folder that is going.
    if not await place.record(give_up):
        raise busy
    if kept := await off_loop(_set_aside, place):
        text = f"Its ignored files ({kept:,}) are kept in {visible(str(place.shelf))}"
        await place.record(lambda work: work.emit(f.Notice(text)))
    await off_loop(_remove, place)


def _set_aside(place: Place) -> int:
    if not place.space.repository or not place.folder.is_dir():
        return 0
    tree = Worktree(place.repository(), place.folder)
    try:
        return ignored.set_aside(tree, place.shelf) if tree.complete else 0
    except OSError as error:
        raise GitError(
            f"{place.folder} is kept, since a file could not be moved: {error}"
        ) from None


def _save(place: Place) -> None:
    if not place.space.branch or not place.folder.is_dir():
        return
    try:
        tree = Worktree(place.repository(), place.folder)
        if not tree.complete:
            return
        tree.save(place.message, place.space.branch)
        left = tree.unsaved()
    except GitError as error:
        detail = f"The work in {place.folder} could not be saved to its branch. {error.detail}"
        raise GitError(detail) from None
    if left:
        detail = f"{place.folder} is kept, since its branch cannot hold the work in {listing(left)}"
        raise GitError(f"{detail}. Push or move that work, or delete it")


def _remove(place: Place) -> None:
    if place.space.repository is None:
        with contextlib.suppress(OSError):  # Files that no branch holds stay where they are.
            place.folder.rmdir()
    elif place.folder.exists():
        worktree.remove(place.repository(), place.folder)
    else:
        with contextlib.suppress(GitError):  # Its repository may be gone as well.
            worktree.remove(place.repository(), place.folder)
