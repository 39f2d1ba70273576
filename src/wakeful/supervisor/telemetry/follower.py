"""Reading the record behind the writer, and exporting the spans that it ends.

Its place moves only once the collector has taken them, so nothing is lost or queued in memory
while the collector or the server is down.
"""

import asyncio
import contextlib
import logging
from decimal import Decimal
from functools import partial
from itertools import islice

from msgspec import Struct

from wakeful.core import facts as f
from wakeful.core.events import decode_events
from wakeful.core.problems import Problem
from wakeful.store import events, following, tasks
from wakeful.store.connection import Connection
from wakeful.supervisor.batch import Batch
from wakeful.supervisor.commits import Commit
from wakeful.supervisor.supervisor import Supervisor
from wakeful.supervisor.telemetry import ids
from wakeful.supervisor.telemetry.exporter import Exporter
from wakeful.supervisor.telemetry.spans import Span, Tracer
from wakeful.supervisor.threads import detached

log = logging.getLogger(__name__)

_NAME = "telemetry"
_GATHER_SECONDS = 0.5
_LONGEST_PAUSE = 30
_FAREWELL_SECONDS = 1.5
_CHUNKS = 64
_SPANS = 512
_TRACERS = 1000


class _Portion(Struct):
    place: int
    spans: list[tuple[int, Span]] = []
    """Each with its trace's id."""
    costs: list[tuple[str | None, Decimal]] = []
    """Each with its agent."""


class Follower:
    def __init__(self, supervisor: Supervisor) -> None:
        self.exporter = Exporter()
        self.failing = False
        self._supervisor = supervisor
        self._tracers: dict[str, tuple[int, Tracer]] = {}
        self._news = asyncio.Event()
        self._closing = False
        supervisor.writer.listeners.append(self._follow)

    async def run(self) -> None:
        place = await self._supervisor.writer.record(_first_place)
        working = asyncio.create_task(self._keep_up(place))
        try:
            await asyncio.shield(working)
        finally:
            self.failing = True
            # An export that is cut off before its place is stored would be sent again.
            self._closing = True
            self._news.set()
            flushed = detached(self.exporter.flush)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(working, flushed), _FAREWELL_SECONDS)

    def _follow(self, commit: Commit) -> None:
        if any(change.chunks for change in commit.changes):
            self._news.set()

    async def _keep_up(self, place: int) -> None:
        while True:
            self._news.clear()
            try:
                portion = await self._supervisor.scan(partial(self._read, place), None)
            except Problem:
                await asyncio.sleep(1)
                continue
            if portion.place > place:
                await self._deliver(portion)
                place = portion.place
            elif self._closing:
                return
            else:
                await self._news.wait()
                await asyncio.sleep(_GATHER_SECONDS)

    async def _deliver(self, portion: _Portion) -> None:
        pause = 0.5
        while portion.spans and not await detached(partial(self.exporter.send, portion.spans)):
            if not self.failing:
                log.warning("export_failed", extra={"count": len(portion.spans)})
            self.failing = True
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
        self.failing = False
        if portion.spans or portion.costs:  # Otherwise reading it again would send nothing.
            await self._supervisor.writer.record(
                lambda batch: following.move(batch.db, _NAME, portion.place)
            )
            await detached(partial(self.exporter.measure, portion.spans, portion.costs))

    def _read(self, place: int, db: Connection) -> _Portion:
        portion = _Portion(place)
        with db.transaction(write=False):
            for number, task_id, chunk in following.since(db, place, _CHUNKS):
                trace, tracer = self._tracer(db, task_id, chunk.first - 1)
                for event in decode_events(chunk.data):
                    portion.spans += [(trace, span) for span in tracer.feed(event)]
                    if isinstance(event.data, f.Charged):
                        portion.costs.append((tracer.spec.agent, event.data.usd))
                portion.place = number
                if len(portion.spans) >= _SPANS:
                    break
        return portion

    def _tracer(self, db: Connection, task_id: str, revision: int) -> tuple[int, Tracer]:
        """One that has been fed the task's events up to `revision`, and none after."""
        known = self._tracers.pop(task_id, None)
        if known is None or known[1].revision != revision:
            root = task = tasks.load(db, task_id)[0]
            while root.spec.parent:
                root = tasks.load(db, root.spec.parent)[0]
            known = ids.of_trace(root), Tracer(task_id, task.spec)
            for event in islice(events.replay(db, task_id), revision):
                known[1].feed(event)
        self._tracers[task_id] = known
        if len(self._tracers) > _TRACERS:
            del self._tracers[next(iter(self._tracers))]
        return known


def _first_place(batch: Batch) -> int:
    """What happened before telemetry was first turned on is not exported."""
    place = following.place(batch.db, _NAME)
    if place is None:
        following.move(batch.db, _NAME, place := events.highest_number(batch.db))
    return place
