"""The one thread that changes the record. Every race is settled by the order of its queue."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from wakeful.config import ConfigFile
from wakeful.core.problems import Problem
from wakeful.core.supervision import Identity
from wakeful.home import Home
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.database import Database
from wakeful.supervisor.batch import Batch, Session, Work
from wakeful.supervisor.commits import Commit, change_of
from wakeful.supervisor.fault_points import fault_point
from wakeful.supervisor.lifecycle.advance import settle

T = TypeVar("T")
log = logging.getLogger(__name__)

# How long output from several agents is gathered into one commit. A person waits for one at most.
_GROUP_SECONDS = 0.004
_COMMIT_SECONDS = 20


class _Job:
    __slots__ = ("abandoned", "action", "future", "sealed")

    def __init__(self, action: Callable[[Batch], Any], future: asyncio.Future[Any]) -> None:
        self.action = action
        self.future = future
        self.abandoned = False
        self.sealed = False
        """Its commit has begun, so it can no longer be abandoned."""


class _Abandoned(Exception):
    pass


class Writer:
    def __init__(
        self, database: Database, db: Connection, home: Home, config: ConfigFile, server: Identity
    ) -> None:
        self.listeners: list[Callable[[Commit], None]] = []
        """Called on the event loop after each commit."""
        self.before_commit: list[Callable[[Work], None]] = []
        """Called in each transaction, for each task that it has touched."""
        self.reserve = database.reserve
        self._database = database
        self._config = config
        self._session = Session(db, home, server)
        self._loop = asyncio.get_running_loop()
        self._urgent: deque[_Job] = deque()
        self._background: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._closing = False
        self._doubtful: set[str] = set()
        """Tasks of a commit that may or may not have happened."""
        self._thread = threading.Thread(target=self._run, name="writer", daemon=True)
        self._thread.start()

    async def act(self, action: Callable[[Batch], T], deadline: float) -> T:
        """For a person: ahead of the queue, and by a time on the monotonic clock, or never."""
        reason = "the database is busy"
        while (left := deadline - time.monotonic()) > 0:
            job = self._submit(action, self._urgent)
            timer = self._loop.call_later(left, self._abandon, job)
            try:
                return await job.future  # type: ignore[no-any-return]
            except _Abandoned:
                break
            except Unavailable as error:
                reason = str(error)
                if self.reserve.lacks_room(error) and self.reserve.give():
                    continue  # At once, before a keeper takes the room.
            finally:
                timer.cancel()
            await asyncio.sleep(min(0.05, deadline - time.monotonic()))
        raise Problem("temporarily_unavailable", f"Nothing was changed; try again ({reason})")

    async def record(
        self, action: Callable[[Batch], T], disk_full: Callable[[], Awaitable[bool]] | None = None
    ) -> T:
        """For the server's own work: tried until the database takes it, so it may run twice.

        `disk_full` says whether it has made room.
        """
        pause = 0.05
        while True:
            try:
                return await self._submit(action, self._background).future  # type: ignore[no-any-return]
            except Unavailable as error:
                if disk_full and self.reserve.lacks_room(error) and await disk_full():
                    continue
                if pause == 0.05:
                    log.warning("record_unavailable", exc_info=error)
                await asyncio.sleep(pause)
                pause = min(pause * 2, 1)

    def close(self) -> None:
        with self._wake:
            self._closing = True
            self._wake.notify()
        self._thread.join(5)

    def _submit(self, action: Callable[[Batch], Any], queue: deque[_Job]) -> _Job:
        job = _Job(action, self._loop.create_future())
        with self._wake:
            queue.append(job)
            self._wake.notify()
        return job

    def _abandon(self, job: _Job) -> None:
        with self._wake:
            job.abandoned = not job.sealed
        if job.abandoned:
            _resolve(job, _Abandoned())
        else:
            self._loop.call_later(_COMMIT_SECONDS, _resolve, job, _unknown())

    # In the thread

    def _run(self) -> None:
        while True:
            with self._wake:
                while not (self._urgent or self._background or self._closing):
                    self._wake.wait()
                if self._closing:
                    break
                urgent = bool(self._urgent)
                job = (self._urgent or self._background).popleft()
            if not job.abandoned:
                self._attempt([job], urgent, gather=not urgent)
        self._session.db.close()

    def _attempt(self, jobs: list[_Job], urgent: bool, gather: bool) -> None:
        try:
            commit, results = self._transact(jobs, gather)
        except Unavailable as error:
            # A failed COMMIT to a file has been rolled back; one over a network may have arrived.
            lost = urgent and jobs[0].sealed and self._session.db.broken
            self._tell(None, [(job, _unknown() if lost else error) for job in jobs])
            if lost:
                self._loop.call_soon_threadsafe(self._find_out)
        except Exception as error:
            if len(jobs) == 1:
                self._tell(None, [(jobs[0], error)])
                return
            for job in jobs:  # One job's fault must not hold up the others.
                self._attempt([job], urgent, gather=False)
        else:
            self._tell(commit, list(zip(jobs, results, strict=True)))

    def _transact(self, jobs: list[_Job], gather: bool) -> tuple[Commit, list[Any]]:
        session = self._session
        if session.db.broken:
            db = self._database.connect_writer()
            session = self._session = Session(db, session.home, session.server)
        batch = Batch(session, self._config.last_good)
        try:
            with session.db.transaction():
                results = self._apply(batch, jobs, gather)
                commit = self._seal(batch, jobs)
                fault_point("before_commit")
            fault_point("after_commit")
        except BaseException:
            if jobs[0].sealed and session.db.broken:
                self._doubtful.update(batch.works)
            else:
                for undo in batch.on_rollback:
                    undo()
            raise
        self._doubtful.clear()
        for task_id, work in batch.works.items():
            if work.lane in ("slot", "live"):
                session.loaded[task_id] = work.task, work.checkpoint, work.lane
        batch.works.clear()  # They point back at it, and a flood would outrun the collector.
        return commit, results

    def _apply(self, batch: Batch, jobs: list[_Job], gather: bool) -> list[Any]:
        for task_id in self._doubtful:
            batch.work_if_any(task_id)
        until = time.monotonic() + _GROUP_SECONDS
        results = [jobs[0].action(batch)]
        while gather and self._background and not self._urgent and time.monotonic() < until:
            jobs.append(self._background.popleft())
            results.append(jobs[-1].action(batch))
        settle(batch)
        return results

    def _seal(self, batch: Batch, jobs: list[_Job]) -> Commit:
        touched = [work for work in batch.works.values() if work.touched]
        for hook in self.before_commit:
            for work in touched:
                hook(work)
        commit = Commit([change_of(work) for work in touched], batch.removed)
        with self._wake:
            if jobs[0].abandoned:
                raise _Abandoned
            jobs[0].sealed = True
        return commit

    def _tell(self, commit: Commit | None, outcomes: list[tuple[_Job, Any]]) -> None:
        if not self._closing:
            self._loop.call_soon_threadsafe(self._publish, commit, outcomes)

    # Back on the event loop

    def _publish(self, commit: Commit | None, outcomes: list[tuple[_Job, Any]]) -> None:
        try:
            for listener in self.listeners if commit else ():
                listener(commit)  # type: ignore[arg-type]
        finally:
            for job, outcome in outcomes:
                _resolve(job, outcome)

    def _find_out(self) -> None:
        """Any transaction reads the doubtful tasks again and publishes them."""
        self._finding_out = asyncio.create_task(self.record(lambda _: None))


def _resolve(job: _Job, outcome: Any) -> None:
    if job.future.done():
        return
    if isinstance(outcome, Exception):
        job.future.set_exception(outcome)
    else:
        job.future.set_result(outcome)


def _unknown() -> Problem:
    detail = "The database did not confirm this. Send the same request again to learn its outcome"
    return Problem("outcome_unknown", detail)
