"""The supervisor's parts, put together."""

import asyncio
import contextlib
import logging
import os
import shutil
from collections.abc import Coroutine
from datetime import UTC, datetime
from typing import Any

from wakeful.config import Config, ConfigFile
from wakeful.core.problems import Problem
from wakeful.core.supervision import Identity, Observer
from wakeful.home import Home
from wakeful.keeper import processes
from wakeful.keeper.remains import remains
from wakeful.store import replies, tasks
from wakeful.store.connection import Connection
from wakeful.store.database import Database
from wakeful.supervisor.batch import Batch
from wakeful.supervisor.duties import DUTIES
from wakeful.supervisor.links import Links
from wakeful.supervisor.readers import Readers
from wakeful.supervisor.timers import Timers
from wakeful.supervisor.writer import Writer

log = logging.getLogger(__name__)

# After a reboot the record still says "Running". HTTP waits this long for the truth, no longer.
_FIRST_LOOK_SECONDS = 0.4


class Supervisor:
    def __init__(self, home: Home, config: ConfigFile, database: Database, db: Connection) -> None:
        pid = os.getpid()
        self.identity = Identity(pid, processes.boot_id(), processes.start_stamp(pid))
        self.started_at = datetime.now(UTC)
        self.url = ""
        """Where it listens, once it does."""
        self.home = home
        self.config = config
        self.database = database
        self.writer = Writer(database, db, home, config, self.identity)
        self._readers = Readers(database, 3)
        self._scanners = Readers(database, 2)
        self.read = self._readers.read
        self.scan = self._scanners.read
        """For reads that can take long, so that they keep no short one waiting."""
        self._running: set[asyncio.Task[Any]] = set()
        self._applied = config.last_good
        me = Observer("server", self.identity, self.started_at)
        self._links = Links(self.writer, home, config, me, self.spawn)
        self.writer.listeners += [self._links.follow, Timers(self.wake).follow]

    async def start(self) -> None:
        for duty in DUTIES:
            duty(self)
        self.spawn(self._links.watch())
        self.spawn(self._keep_house())
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                first_look = self.writer.record(_look_at_everything, self._make_room)
                await asyncio.shield(self.spawn(first_look))
            async with asyncio.timeout(_FIRST_LOOK_SECONDS):
                await self._links.checked()

    async def close(self) -> None:
        """Keepers and their agents go on."""
        self.writer.listeners.clear()
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        self._readers.close()
        self._scanners.close()
        self.writer.close()

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """Run something in the background until it ends or the server does."""
        running = asyncio.create_task(work)
        self._running.add(running)
        running.add_done_callback(self._finished)
        return running

    def wake(self, task_id: str) -> None:
        """Have a task's next step worked out."""
        self.spawn(self.writer.record(lambda batch: batch.work_if_any(task_id)))

    def current_config(self) -> Config:
        """Raises if the file has been edited into something invalid."""
        config = self.config.current()
        if config is not self._applied:
            self._applied = config
            self.spawn(self.writer.record(_look_at_everything))
        return config

    async def _make_room(self) -> bool:
        """No run is attached to before the first look, so even a full disk must take it."""
        return self.database.reserve.give()

    def _finished(self, running: asyncio.Task[Any]) -> None:
        self._running.discard(running)
        if not running.cancelled() and (error := running.exception()):
            log.error("background_work_failed", exc_info=error)

    async def _keep_house(self) -> None:
        while True:
            for second in range(0, 86_400, 2):
                await asyncio.sleep(2)
                with contextlib.suppress(Problem):  # A new task reports it, and so does `doctor`.
                    self.current_config()
                if second == 0:
                    await self.writer.record(lambda batch: replies.forget_old(batch.db))
                    with contextlib.suppress(Problem):
                        await self.scan(self._remove_ended_runs, None)

    def _remove_ended_runs(self, db: Connection) -> None:
        """A server can die between recording a run's end and removing its folder."""
        for folder in self.home.runs.iterdir():
            task_id, _, number = folder.name.partition("-")
            if not number.isdecimal() or not tasks.exists(db, task_id):
                continue
            task = tasks.load(db, task_id)[0]
            ended = int(number) <= task.runs - bool(task.run)
            # An abandoned run's keeper may still live, and then it has no remains.
            if ended and any(remains(str(folder), 2**62)):
                shutil.rmtree(folder, ignore_errors=True)


def _look_at_everything(batch: Batch) -> None:
    batch.lanes_changed = True
    batch.work_on_active()
