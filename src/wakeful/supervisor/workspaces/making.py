"""Making a workspace: first the record says where it starts from, then its folder is made."""

import asyncio
import posixpath
import re
from pathlib import Path

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core.task import Task, Workspace
from wakeful.supervisor.batch import Work
from wakeful.supervisor.git import GitError, Repository, ignored, off_loop, worktree
from wakeful.supervisor.git.repository import shown
from wakeful.supervisor.lifecycle import workspace
from wakeful.supervisor.workspaces import planning, settings
from wakeful.supervisor.workspaces.place import Place

_SLUG_CHARS = 40


async def describe(place: Place) -> None:
    """As soon as the task is made: by the time it starts, the user may be on another branch."""
    task = place.task
    top = await place.runner.place(task)
    repository = await off_loop(planning.repository_of, task.spec.cwd)
    note: str | None
    if repository:
        space, note = await asyncio.gather(
            off_loop(_origin, repository, task, top), off_loop(planning.unseen, repository)
        )
    elif task.spec.runner:
        space, note = Workspace(top, present=False), planning.empty(task.spec.runner)
    else:
        raise GitError(f"{task.spec.cwd} is no longer in a git repository")

    def record(work: Work) -> None:
        if work.task.workspace is None:
            work.emit(f.WorkspaceChanged(space))
            if note:
                work.emit(f.Notice(note))

    await place.record(record)


def _origin(repository: Repository, task: Task, top: str) -> Workspace:
    inside = Path(task.spec.cwd).resolve().relative_to(repository.folder)
    slug = "-".join(re.findall("[a-z0-9]+", f"{task.id} {task.title}".lower()))
    if len(slug) > _SLUG_CHARS:
        slug = slug[: _SLUG_CHARS + 1].rpartition("-")[0]
    target = repository.branch()
    return Workspace(
        path=posixpath.normpath(posixpath.join(top, inside)),
        repository=str(repository.folder),
        # Git cannot have both a branch of a name and branches under that name.
        branch=f"wakeful{'-' if repository.tip('wakeful') else '/'}{slug}",
        base=repository.resolve("HEAD"),
        target=target and shown(target),
        present=False,
    )


async def make(place: Place) -> None:
    space = place.space
    if space.repository:
        space = await off_loop(_make, place)
    if place.task.spec.runner and place.task.runs:
        await place.runner.set_up(place.task, ("true",))  # The last copy's approval has lapsed.

    def record(work: Work) -> None:
        workspace.change(work, present=True, base=space.base, setup=space.setup, approved=False)

    await place.record(record)


def _make(place: Place) -> Workspace:
    task, space, repository = place.task, place.space, place.repository()
    assert space.branch
    wishes = settings.read(repository.folder)
    base = space.base or repository.tip(space.branch) or _first_commit(repository)
    place.folder.parent.mkdir(0o700, exist_ok=True)
    made = worktree.make(repository, place.folder, space.branch, space.merged or base)
    (place.folder / Path(task.spec.cwd).resolve().relative_to(repository.folder)).mkdir(
        parents=True, exist_ok=True
    )
    setup: tuple[str, ...] | None = None
    if task.spec.runner is None:
        ignored.put_back(place.shelf, place.folder)
        settings.copy_ignored(repository, made, wishes.copy)
    if wishes.setup and task.spec.runner:
        setup = ("sh", "-ec", wishes.setup)
    elif wishes.setup:  # At the top, wherever in the worktree the task is.
        setup = ("sh", "-c", 'cd "$0" && exec sh -ec "$1"', str(place.folder), wishes.setup)
    return replace(space, base=base, setup=setup)


def _first_commit(repository: Repository) -> str:
    """A worktree needs a commit, and an unborn branch has none."""
    return repository.commit_tree(repository.empty_tree(), [], "Begin")


async def hand_setup_to_runner(place: Place) -> None:
    """A runner can lose its copy between runs, so it runs the command itself, in each new one."""
    assert place.space.setup
    await place.runner.set_up(place.task, place.space.setup)
    await place.record(lambda work: workspace.change(work, setup=None, approved=False))
