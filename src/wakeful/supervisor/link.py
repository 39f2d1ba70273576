"""Staying attached to one run's keeper: its journal comes in, and the record's orders go out."""

import asyncio
import logging
import time
from collections.abc import Callable

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.supervision import Observer
from wakeful.core.task import Task
from wakeful.keeper import frames
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.commits import Orders
from wakeful.supervisor.lifecycle import endings, journal
from wakeful.supervisor.runners.base import Runner, Stream
from wakeful.supervisor.writer import Writer

log = logging.getLogger(__name__)

_ACK_BYTES = 1 << 20
_JOB_BYTES = 1 << 16
# When a machine goes down, its processes die one by one. A server that outlives a keeper by
# less than this has seen the start of that, and not the loss of one keeper.
_ALONE_SECONDS = 1.0
_LONGEST_PAUSE = 10.0


class Link:
    def __init__(
        self, task: Task, orders: Orders, runner: Callable[[], Runner], writer: Writer, me: Observer
    ) -> None:
        self.task = task
        self.orders = orders
        self.ended = False
        self.checked = asyncio.Event()
        """Set once this server has first learned how the run stands, or that it cannot."""
        self._runner = runner
        self._writer = writer
        self._me = me
        self._patience = 0.0
        self._stream: Stream | None = None
        """Set while attached to a live keeper."""
        self._silence: asyncio.Timeout | None = None
        self._asked = False
        """The keeper owes a sign of life."""
        self._told: Orders | None = None
        self._acked = 0
        self._seen_alive = False
        self._launched = False

    async def run(self) -> None:
        pause = 0.02
        while not self.ended:
            try:
                runner = self._runner()
                self._patience = runner.patience
                if await self._attach(runner):
                    pause = 0.02
                    continue
            except (OSError, TimeoutError, Problem) as error:
                log.info("link_lost", extra={"task": self.task.id, "error": type(error).__name__})
                pause = max(pause, 0.5) if isinstance(error, TimeoutError) else pause
            # A keeper that has just died, or is still starting, is no news yet.
            if pause >= 0.5 and self.task.supervision.liveness != "unknown":
                await self._record(lambda work: journal.health(work, f.HealthChanged("unknown")))
                self.checked.set()
            await asyncio.sleep(pause)
            pause = min(pause * 2, self._patience or _LONGEST_PAUSE, _LONGEST_PAUSE)

    def follow(self, task: Task, orders: Orders) -> None:
        self.task, self.orders = task, orders
        self._give_orders()

    def finish(self) -> None:
        """The record has the run's end, so a keeper that could not write it down may go."""
        self.ended = True
        self.checked.set()
        self._send(frames.ACK, offset=2**62)

    def probe(self) -> None:
        """Ask for a sign of life."""
        if self._stream and not self._asked:
            self._send(frames.PING)
            self._asked = True
            if self._silence and not self._silence.expired():
                self._silence.reschedule(asyncio.get_running_loop().time() + self._patience)

    async def _attach(self, runner: Runner) -> bool:
        """Follow one connection to its end. True if it is worth connecting again at once."""
        offset = self.orders.offset
        stream = await runner.connect(self.task, self.orders.run, offset)
        received, unread = bytearray(), bytearray()
        self._asked = True
        try:
            while not self.ended and (data := await self._read(stream)):
                received += data
                status = gone = None
                for kind, _, payload in frames.take(received):
                    if kind == frames.JOURNAL:
                        unread += payload
                    elif kind == frames.HELLO:
                        self._greet(stream, frames.unpack(payload), offset)
                    elif kind == frames.STATUS:
                        status = journal.read_status(frames.unpack(payload))
                    elif kind == frames.GONE:
                        gone = frames.unpack(payload)
                offset = await self._absorb(unread, offset, status)
                if gone is not None and not self.ended:
                    return await self._gone(runner, gone)
            return self.ended
        finally:
            self._stream = self._told = None
            stream.close()

    async def _read(self, stream: Stream) -> bytes:
        try:
            async with asyncio.timeout(self._patience if self._asked else None) as self._silence:
                data = await stream.read()
        finally:
            self._silence = None
        self._asked = self._stream is None
        return data

    def _greet(self, stream: Stream, hello: dict[str, str], offset: int) -> None:
        known = self.task.supervision.keeper
        if known and known != journal.identity(hello):
            raise ConnectionError("another process answers at the keeper's socket")
        self._stream, self._seen_alive, self._asked = stream, True, True
        me = self._me.identity
        started_at = self._me.started_at and self._me.started_at.isoformat()
        who = {"boot": me.boot, "pid": me.pid, "start": me.start, "started_at": started_at}
        self._send(frames.ATTACH, offset=offset, kind="server", **who)
        self._give_orders()

    def _give_orders(self) -> None:
        stream, orders, told = self._stream, self.orders, self._told
        if stream is None:
            return
        self._told = orders
        if orders.withdrawn != (told.withdrawn if told else 0):
            self._send(frames.WITHDRAW, id=orders.withdrawn)
        sent = told.outbox[-1].id if told and told.outbox else 0
        for entry in orders.outbox:
            if entry.id > sent:
                head = frames.INPUT_HEAD.pack(entry.id, entry.deadline)
                stream.write(frames.frame(frames.INPUT, head + entry.data))
        if told is None or orders.deadline != told.deadline:
            self._send(frames.DEADLINE, at=orders.deadline)
        if orders.grace is not None and (told is None or orders.grace != told.grace):
            self._send(frames.STOP, grace=orders.grace)
            self.probe()
        if orders.offset - self._acked >= _ACK_BYTES:
            self._acked = orders.offset
            self._send(frames.ACK, offset=orders.offset)

    def _send(self, kind: bytes, /, **fields: object) -> None:
        if self._stream:
            self._stream.write(frames.frame(kind, frames.pack(**fields)))

    async def _absorb(self, unread: bytearray, offset: int, status: f.HealthChanged | None) -> int:
        while not self.ended and (found := frames.take(unread, _JOB_BYTES)):
            offset = await self._absorb_frames(found, offset)
        if status and journal.differs(self.task, status):
            await self._record(lambda work: journal.health(work, status))
        if status:
            self.checked.set()
        return offset

    async def _absorb_frames(self, found: list[journal.Frame], offset: int) -> int:
        try:
            await self._record(lambda work: journal.absorb(work, found, offset))
        except Exception:
            # Whatever an agent writes, its task must go on: only the part at fault is left out.
            log.exception("frame_unreadable", extra={"task": self.task.id})
            if len(found) == 1:
                await self._record(lambda work: journal.skip(work, found[0], offset))
            else:
                for index, frame in enumerate(found):
                    await self._absorb_frames([frame], offset + journal.size(found[:index]))
        return offset + journal.size(found)

    async def _gone(self, runner: Runner, gone: dict[str, str]) -> bool:
        """No keeper lives, and its journal, if there is one, has no exit."""
        began = gone["started"] == "1" or self._seen_alive or self.task.supervision.keeper
        rebooted = self.task.spec.runner is None and gone.get("boot") != self.orders.boot
        if not began and not rebooted and not self._launched and self.orders.grace is None:
            return await self._launch(runner)
        cause: f.Cause = "outside"
        if (self._seen_alive or self._launched) and "outside" not in gone:
            cause = "keeper_lost"
            await asyncio.sleep(0 if self.orders.grace is not None else _ALONE_SECONDS)
        await self._record(lambda work: endings.run_ended(work, cause, sure=not began))
        return True

    async def _launch(self, runner: Runner) -> bool:
        me = self._me.identity
        fields: dict[str, object] = {
            "line_limit": 0 if self.task.plain else limits.LINE_BYTES,
            "server": f"{me.boot} {me.pid} {me.start}",
            "deadline": self.orders.deadline,
        }
        began = time.monotonic()
        try:
            await runner.launch(self.task, self.orders.run, fields)
        except Problem as problem:
            reason = problem.detail
            await self._record(lambda work: endings.run_ended(work, "not_started", error=reason))
        self._launched = True
        log.debug("launched", extra={"task": self.task.id, "seconds": time.monotonic() - began})
        return True

    async def _record(self, action: Callable[[Work], None]) -> None:
        def if_still_running(batch: Batch) -> None:
            work = batch.work_if_any(self.task.id)
            if work and work.task.run and work.task.run.id == self.orders.run:
                action(work)

        await self._writer.record(if_still_running)
