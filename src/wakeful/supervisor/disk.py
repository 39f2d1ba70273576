"""The home's disk: keeping its reserve filled, and giving back what deleted tasks took."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import shutil
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.store import removal
from wakeful.store.connection import Connection
from wakeful.supervisor.batch import Batch

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)

_DISCARDED = ".deleted"
_FILL_SECONDS = 60
_LOG_TRIES = 8


def duty(supervisor: Supervisor) -> None:
    supervisor.spawn(_look_after(supervisor))


async def _look_after(supervisor: Supervisor) -> None:
    await asyncio.to_thread(_remove_discarded, supervisor.home)  # A server died in a deletion.
    while supervisor.database.kind == "sqlite":
        await asyncio.to_thread(supervisor.database.reserve.fill)
        await asyncio.sleep(_FILL_SECONDS)


def discard_files(batch: Batch, task: Task) -> None:
    """A rename is quick and can be undone. `reclaim` removes them after the commit."""
    home = batch.home
    own = (home.environments / task.id, home.states / task.id, *home.runs.glob(f"{task.id}-*"))
    for path in own:
        with contextlib.suppress(FileNotFoundError):
            discarded = path.rename(path.with_name(path.name + _DISCARDED))
            batch.on_rollback.append(partial(discarded.rename, path))


async def reclaim(supervisor: Supervisor) -> None:
    """After a deletion. What cannot be given back now goes with the next one."""
    reserve = supervisor.database.reserve

    async def take(step: Callable[[Connection], bool]) -> bool:
        await asyncio.sleep(0.002)  # The writer's turn at the lock.
        return await supervisor.scan(lambda db: reserve.spend_on(lambda: step(db)), None)

    await asyncio.to_thread(_remove_discarded, supervisor.home)
    try:
        for step in (removal.reclaim, removal.merge_index, removal.reclaim):
            while await take(step):
                pass
        for _ in range(_LOG_TRIES):
            if await take(removal.empty_log):
                break
    except Problem as problem:
        log.warning("reclaim_failed", exc_info=problem)
    if supervisor.database.kind == "sqlite":
        await asyncio.to_thread(reserve.fill)


def _remove_discarded(home: Home) -> None:
    for folder in (home.environments, home.states, home.runs):
        for path in folder.glob(f"*{_DISCARDED}"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
