"""What every piece of work on a workspace starts from."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakValueDictionary

from wakeful.core.task import Task, Workspace
from wakeful.store import tasks
from wakeful.supervisor import runners
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.git import Repository, Worktree
from wakeful.supervisor.runners.base import Runner

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

T = TypeVar("T")
_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


def lock(name: str) -> asyncio.Lock:
    return _locks.setdefault(name, asyncio.Lock())


class Place:
    """A task's workspace, which nothing else in the server is working on."""

    def __init__(self, supervisor: Supervisor, task: Task) -> None:
        self.supervisor = supervisor
        self.task = task
        self.folder: Path = supervisor.home.worktrees / task.id
        self.shelf: Path = supervisor.home.states / task.id / "ignored"
        """Where its ignored files are while it has no folder."""

    @property
    def space(self) -> Workspace:
        assert self.task.workspace
        return self.task.workspace

    @property
    def runner(self) -> Runner:
        config, home = self.supervisor.config.last_good, self.supervisor.home
        return runners.named(self.task.spec.runner, config, home)

    @property
    def message(self) -> str:
        """For a commit of what the agent left uncommitted."""
        return f"{self.task.title}\n\nWakeful-Task: {self.task.id}\n"

    def repository(self) -> Repository:
        assert self.space.repository
        return Repository(self.space.repository)

    def worktree(self, repository: Repository) -> Worktree | None:
        """None where only the branch is left."""
        there = self.space.present and self.folder.is_dir()
        return Worktree(repository, self.folder) if there else None

    async def bring_back(self) -> None:
        if self.space.present:
            await self.runner.bring_back(self.task)

    async def record(self, action: Callable[[Work], T]) -> T | None:
        def if_there(batch: Batch) -> tuple[Task, T | None]:
            work = batch.work_if_any(self.task.id)
            result = action(work) if work else None
            return work.task if work else self.task, result

        self.task, result = await self.supervisor.writer.record(if_there)
        return result


@contextlib.asynccontextmanager
async def held(supervisor: Supervisor, task_id: str) -> AsyncIterator[Place]:
    """The task is read once the lock is held, so it shows all that the last holder did."""
    async with lock(task_id):
        yield Place(supervisor, await supervisor.read(lambda db: tasks.load(db, task_id)[0]))
