"""The home's disk: keeping its reserve filled, and giving back what deleted tasks took."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import shutil
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.store import removal
from wakeful.store.connection import Connection
from wakeful.supervisor.batch import Batch

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

T = TypeVar("T")
log = logging.getLogger(__name__)

_DISCARDED = ".deleted"
_PAUSE_SECONDS = 60
_STEP_SECONDS = 10
_LOG_TRIES = 8


def duty(supervisor: Supervisor) -> None:
    supervisor.spawn(_look_after(supervisor))


async def _look_after(supervisor: Supervisor) -> None:
    while True:
        await _fill_reserve(supervisor)
        with contextlib.suppress(Problem):
            if await supervisor.read(removal.unreclaimed):
                await reclaim(supervisor)
        await asyncio.sleep(_PAUSE_SECONDS)


async def _fill_reserve(supervisor: Supervisor) -> None:
    if supervisor.database.kind == "sqlite":
        await asyncio.to_thread(supervisor.database.reserve.fill)


def discard_files(batch: Batch, task: Task) -> None:
    """A rename is quick and can be undone. `reclaim` removes them after the commit."""
    home = batch.home
    own = (home.environments / task.id, home.states / task.id, *home.runs.glob(f"{task.id}-*"))
    for path in own:
        with contextlib.suppress(FileNotFoundError):
            discarded = path.rename(path.with_name(path.name + _DISCARDED))
            batch.on_rollback.append(partial(discarded.rename, path))


async def reclaim(supervisor: Supervisor) -> None:
    """After a deletion. What a long read or a crash holds up is finished a minute later."""
    database = supervisor.database

    async def write(step: Callable[[Connection], T]) -> T:
        deadline = time.monotonic() + _STEP_SECONDS
        return await supervisor.writer.act(lambda batch: step(batch.db), deadline)

    def finish(db: Connection) -> bool:
        drop = partial(removal.drop_old_rows, db)
        return any(database.reserve.spend_on(drop) for _ in range(_LOG_TRIES))

    await asyncio.to_thread(_remove_discarded, supervisor.home)
    try:
        if database.kind == "sqlite":
            # Pages go first as well, since on a full disk the merge needs their room.
            for step in (removal.drop_free_pages, removal.merge_index, removal.drop_free_pages):
                while await write(step):
                    pass
        if await supervisor.scan(finish, None):
            await write(removal.reclaimed)
    except Problem as problem:
        log.warning("reclaim_failed", exc_info=problem)
    await _fill_reserve(supervisor)


def _remove_discarded(home: Home) -> None:
    for folder in (home.environments, home.states, home.runs):
        for path in folder.glob(f"*{_DISCARDED}"):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)
