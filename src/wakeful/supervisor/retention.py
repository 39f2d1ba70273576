"""Deleting tasks, each with its sub-tasks. Nothing goes unless a person or the config says so."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from wakeful.core import views
from wakeful.core.problems import Problem
from wakeful.core.reports import Prunable, Pruned
from wakeful.core.task import Task
from wakeful.store import removal, tasks
from wakeful.store.connection import Connection
from wakeful.supervisor import disk, workspaces
from wakeful.supervisor.batch import Batch
from wakeful.supervisor.lifecycle import runs

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

T = TypeVar("T")
log = logging.getLogger(__name__)

_WRITE_SECONDS = 30
_BATCH_SECONDS = 0.01
_END_SECONDS = 15
_LOOK_SECONDS = 2
_LONGEST_PAUSE = 3600


def duty(supervisor: Supervisor) -> None:
    supervisor.spawn(_prune_by_config(supervisor))


async def _prune_by_config(supervisor: Supervisor) -> None:
    last = 0.0
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        try:
            # Not the last good config: the edit that broke it may have been meant to stop this.
            age = supervisor.current_config().prune_after
            if age and time.time() - last >= min(age / 10, _LONGEST_PAUSE):
                last = time.time()
                await prune(supervisor, age, confirm=True)
        except Problem as problem:
            if problem.code != "invalid_config":  # `doctor` reports that one.
                log.warning("prune_failed", exc_info=problem)


async def delete(supervisor: Supervisor, task_id: str) -> Pruned:
    await _let_go(supervisor, task_id, None)
    items = await _write(supervisor, lambda batch: _erase(batch, task_id, None))
    await disk.reclaim(supervisor)
    return Pruned(items, removed=True)


async def prune(supervisor: Supervisor, older_than: float, confirm: bool) -> Pruned:
    before = datetime.now(UTC) - timedelta(seconds=older_than)
    families, kept = await supervisor.scan(partial(_old_families, before), None)
    if not confirm:
        return Pruned([item for items in families.values() for item in items], False, kept)

    def erase_some(waiting: list[str], batch: Batch) -> tuple[int, list[Prunable]]:
        """As many as fit in a moment, since a person's answer may be waiting."""
        until, count, erased = time.monotonic() + _BATCH_SECONDS, 0, []
        while count < len(waiting) and (not count or time.monotonic() < until):
            with _noting(kept, waiting[count]):
                erased += _erase(batch, waiting[count], before)
            count += 1
        return count, erased

    for task_id in families:
        with _noting(kept, task_id):
            await _let_go(supervisor, task_id, before)
    items: list[Prunable] = []
    waiting = [task_id for task_id in families if task_id not in kept]
    while waiting:
        count, erased = await _write(supervisor, partial(erase_some, waiting))
        waiting, items = waiting[count:], items + erased
    if items:
        await disk.reclaim(supervisor)
    return Pruned(items, True, kept)


@contextmanager
def _noting(kept: dict[str, str], task_id: str) -> Iterator[None]:
    """One task's reason to stay holds up no other."""
    try:
        yield
    except Problem as problem:
        if problem.code != "not_found":
            kept[task_id] = problem.detail


async def _write(supervisor: Supervisor, action: Callable[[Batch], T]) -> T:
    return await supervisor.writer.act(action, time.monotonic() + _WRITE_SECONDS)


def _old_families(
    before: datetime, db: Connection
) -> tuple[dict[str, list[Prunable]], dict[str, str]]:
    families: dict[str, list[Prunable]] = {}
    kept: dict[str, str] = {}
    listed: set[str] = set()
    with db.transaction(write=False):
        for task_id in removal.archived(db, before.timestamp()):
            if task_id in listed or tasks.load(db, task_id)[0].updated_at > before:
                continue
            with _noting(kept, task_id):
                families[task_id] = _described(db, _removable(db, task_id, before))
                listed.update(item.id for item in families[task_id])
    return families, kept


def _removable(db: Connection, task_id: str, before: datetime | None) -> list[Task]:
    """The task and all under it, or the reason why they stay. `before` is for a prune."""
    family = [tasks.load(db, task_id)[0]]
    for task in family:
        family += [tasks.load(db, child)[0] for child in tasks.children(db, task.id)]
    top = family[0]
    if (parent := top.spec.parent) and (not top.terminal or tasks.load(db, parent)[0].turn):
        raise Problem("wrong_state", f"Its parent {parent} may still need it; delete the parent")
    for task in family:
        who = "It" if task is top else f"Its sub-task {task.id}"
        if task.recovery or not (task.archived or "archive" in views.actions(task)):
            raise Problem("wrong_state", f"{who} is at work; cancel it or let it finish")
        if before and not (task.archived or (task.terminal and task is not top)):
            raise Problem("wrong_state", f"{who} is not archived")
        # Its own age was checked when it was listed. Ending its idle agent changes it again.
        if before and task is not top and task.since > before:
            raise Problem("wrong_state", f"{who} has changed more recently")
    return family


def _described(db: Connection, family: list[Task]) -> list[Prunable]:
    return [Prunable(t.id, t.title, t.updated_at, removal.size(db, t.id)) for t in family]


async def _let_go(supervisor: Supervisor, task_id: str, before: datetime | None) -> None:
    """End the family's idle agents, and save the work in its workspaces to their branches."""

    def look(db: Connection) -> list[Task]:
        return _removable(db, task_id, before)

    def end_agents(batch: Batch) -> None:
        for task in look(batch.db):
            runs.end(batch.work(task.id), "parked")

    family = await supervisor.read(look)
    if any(task.run for task in family):
        await _write(supervisor, end_agents)
        deadline = time.monotonic() + _END_SECONDS
        while any(task.run for task in family) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            family = await supervisor.read(look)
    _require_no_run(family)
    for task in reversed(family):
        await workspaces.release(supervisor, task)


def _require_no_run(family: list[Task]) -> None:
    for task in family:
        if task.run:
            detail = f"The processes of {task.id} are not confirmed gone; cancel it first"
            raise Problem("wrong_state", detail)


def _erase(batch: Batch, task_id: str, before: datetime | None) -> list[Prunable]:
    family = _removable(batch.db, task_id, before)  # A person may have taken it up meanwhile.
    _require_no_run(family)
    items = _described(batch.db, family)
    for task in family:
        removal.remove(batch.db, task.id)
        batch.forget(task.id)
        disk.discard_files(batch, task)
    batch.lanes_changed = True
    return items
