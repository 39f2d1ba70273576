"""Reading the record off the event loop, so that a slow database stalls nothing else."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from wakeful.core.problems import Problem
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.database import Database

T = TypeVar("T")
_Read = tuple[Callable[[Connection], Any], asyncio.Future[Any]]


class Readers:
    def __init__(self, database: Database, count: int) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[_Read | None] = SimpleQueue()
        # Not an executor, whose threads are joined at exit: a frozen database would hang that.
        self._threads = [
            threading.Thread(target=self._serve, name="reader", daemon=True) for _ in range(count)
        ]
        for thread in self._threads:
            thread.start()

    async def read(self, query: Callable[[Connection], T], seconds: float | None = 4.5) -> T:
        future = self._loop.create_future()
        self._queue.put((query, future))
        try:
            async with asyncio.timeout(seconds):
                return await future  # type: ignore[no-any-return]
        except (Unavailable, TimeoutError) as error:
            reason = str(error) or "the database is busy"
            raise Problem("temporarily_unavailable", f"Try again ({reason})") from None

    def close(self) -> None:
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join(0.5)

    def _serve(self) -> None:
        db: Connection | None = None
        while job := self._queue.get():
            query, future = job
            # A kept connection may have died with a restart of the database, so it gets two tries.
            for kept in (db is not None, False):
                if future.done():
                    break
                try:
                    db = db or self._database.connect()
                    self._reply(future, future.set_result, query(db))
                except Exception as error:
                    if db and db.broken:
                        db = None
                        if kept:
                            continue
                    self._reply(future, future.set_exception, error)
                break
            del job, query, future
        if db:
            db.close()

    def _reply(self, future: asyncio.Future[Any], give: Callable[[Any], None], value: Any) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(lambda: None if future.done() else give(value))
