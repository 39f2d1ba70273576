"""Doing whatever a task's state says that its workspace needs, so a restart is no special case."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from wakeful.core import facts as f
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.supervisor.batch import Work
from wakeful.supervisor.commits import Commit
from wakeful.supervisor.git import off_loop, worktree
from wakeful.supervisor.lifecycle import actions, workspace
from wakeful.supervisor.workspaces import making, releasing, review
from wakeful.supervisor.workspaces.place import Place, held

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)
Step = Callable[[Place], Awaitable[None]]


def duty(supervisor: Supervisor) -> None:
    tender = _Tender(supervisor)
    supervisor.writer.listeners.append(tender.follow)
    supervisor.spawn(tender.sweep())


class _Tender:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._busy: dict[str, bool] = {}
        """The tasks being tended, and whether each has changed meanwhile."""
        self._stuck: dict[str, object] = {}
        """A step that failed is not taken again until its task has moved on."""

    def follow(self, commit: Commit) -> None:
        for change in commit.changes:
            task, before = change.task, change.before
            if not task.spec.isolated:
                continue
            if task.id in self._busy:
                self._busy[task.id] = True
            elif self._due(task):
                self._busy[task.id] = True
                self._supervisor.spawn(self._tend(task.id))
            ended = (before.turn and not task.turn) or (before.run and not task.run)
            if ended and task.spec.runner and task.workspace:
                self._supervisor.spawn(self._bring_back(task.id))

    async def sweep(self) -> None:
        """Finish what the last server left undone, for tasks that nothing else will look at."""
        await asyncio.sleep(1)  # Reattaching to agents comes first.
        for folder in sorted(self._supervisor.home.worktrees.glob("*")):
            with contextlib.suppress(Problem):  # Another record's folder is left alone.
                async with held(self._supervisor, folder.stem) as place:
                    if folder.suffix == worktree.REMOVED:
                        await off_loop(worktree.delete, folder)
                    elif _finished_with(place.task):
                        self._stuck[place.task.id] = _situation(place.task)
                        await releasing.release_held(place)
                    elif self._due(place.task):
                        self._supervisor.wake(place.task.id)

    def _due(self, task: Task) -> Step | None:
        step = _next_step(task)
        return step if step and self._stuck.get(task.id) != _situation(task) else None

    async def _tend(self, task_id: str) -> None:
        try:
            while self._busy[task_id]:
                self._busy[task_id] = False
                try:
                    async with held(self._supervisor, task_id) as place:
                        while step := self._due(place.task):
                            await self._take(step, place)
                except Problem as problem:
                    if problem.code != "not_found":  # The database is out of reach.
                        self._busy[task_id] = True
                        await asyncio.sleep(1)
        finally:
            del self._busy[task_id]

    async def _take(self, step: Step, place: Place) -> None:
        task = place.task
        try:
            await step(place)
            self._stuck.pop(task.id, None)
            return
        except Problem as problem:
            reason = problem.detail
        except Exception:
            log.exception("workspace_failed", extra={"task": task.id})
            reason = "wakeful has a fault; its log has the details"
        self._stuck[task.id] = _situation(task)

        def report(work: Work) -> None:
            if step is not releasing.release_held:
                if workspace.wanted(work.task) and work.task.run is None:
                    workspace.not_made(work, reason)
            elif _finished_with(work.task):
                work.emit(f.Notice(reason, "warning"))

        await place.record(report)
        if workspace.wanted(task):
            del self._stuck[task.id]  # It has failed, and only a person's retry leads back here.

    async def _bring_back(self, task_id: str) -> None:
        with contextlib.suppress(Problem):  # It is done again, and reported, when it is needed.
            async with held(self._supervisor, task_id) as place:
                await place.bring_back()


def _situation(task: Task) -> object:
    return task.since, task.archived, task.recovery


def _finished_with(task: Task) -> bool:
    """Nobody has reviewed what a plain command left, so that stays until it is archived."""
    done = task.archived or (task.state == "completed" and not task.plain)
    return done and not releasing.in_use(task)


def _next_step(task: Task) -> Step | None:
    space, starting = task.workspace, workspace.wanted(task) and task.run is None
    if space is None:
        return making.describe if starting or task.state == "queued" else None
    if starting and not space.present:
        return making.make
    if starting and space.setup and space.approved and task.spec.runner:
        return making.hand_setup_to_runner
    if (failure := workspace.merge_failure(task)) and (task.queue or failure.state == "retrying"):
        return _merge_again
    return releasing.release_held if space.present and _finished_with(task) else None


async def _merge_again(place: Place) -> None:
    """Unless a message has come, which sends the agent back to work instead."""

    def possible(work: Work) -> bool:
        try:
            actions.check_acceptable(work)
        except Problem:
            workspace.drop_merge(work)
            return False
        return True

    failure = workspace.merge_failure(place.task)
    assert failure
    if await place.record(possible):
        by = failure.decided_by or "wakeful"
        try:
            await review.merge(place, place.space.reviewed, by)
        except Problem as problem:
            if problem.code != "merge_failed":
                changed = problem.code == "changed_since_review"
                tree = None if changed else place.space.reviewed
                await review.refuse(place, "merge_error", problem.detail, tree, by)
