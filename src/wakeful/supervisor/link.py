"""Staying attached to one run's keeper: its journal comes in, and the record's orders go out."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.supervision import Observer
from wakeful.core.task import Task
from wakeful.keeper import frames
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.commits import Orders
from wakeful.supervisor.fault_points import fault_point
from wakeful.supervisor.lifecycle import endings, journal
from wakeful.supervisor.runners.base import Interrupted, Runner, Stream, Waiting
from wakeful.supervisor.writer import Writer

log = logging.getLogger(__name__)

_ACK_BYTES = 1 << 20
_JOB_BYTES = 1 << 16
_RESERVE_PORTIONS = 8
_OUTPUT = (frames.STDOUT, frames.STDERR)
_SHED = "The disk was full when this was canceled, so its last output was left out"
# When a machine goes down, its processes die one by one. A server that outlives a keeper by
# less than this has seen the start of that, and not the loss of one keeper.
_ALONE_SECONDS = 1.0
_LONGEST_PAUSE = 10.0
_DOUBT_SECONDS = 3.0
_LONGEST_WAIT = 3.0


class Link:
    def __init__(
        self,
        task: Task,
        orders: Orders,
        runner: Callable[[], Runner],
        writer: Writer,
        me: Observer,
        clear_up: Callable[[Task], Awaitable[None]],
    ) -> None:
        self.task = task
        self.orders = orders
        self.ended = False
        self.checked = asyncio.Event()
        """Set once this server has first learned how the run stands, or that it cannot."""
        self._runner = runner
        self._writer = writer
        self._me = me
        self._clear_up = clear_up
        self._patience = 0.0
        self._stream: Stream | None = None
        """Set while attached to a live keeper."""
        self._silence: asyncio.Timeout | None = None
        self._asked = False
        """The keeper owes a sign of life."""
        self._told: Orders | None = None
        self._acked = 0
        self._portions = 0
        self._shedding = False
        """It is being canceled on a full disk, with more output than the reserve can take."""
        self._seen_alive = False
        self._launched = False
        self._inherited = {entry.id for entry in orders.outbox}
        """Inputs that an earlier server may have sent."""
        self._watched = False
        """It has been in sight since it was last known to live, so no reboot can have ended it."""
        self._heard = time.monotonic()
        self._explained = 0.0
        self._skew = 0
        """Nanoseconds by which the keeper's clock is ahead of this one."""
        self._stopping = asyncio.Event()
        self.follow(task, orders)

    async def run(self) -> None:
        pause = 0.02
        while not self.ended:
            began, why = time.monotonic(), None
            try:
                runner = self._runner()
                self._patience = runner.patience
                if await self._attach(runner):
                    pause = 0.02
                    continue
            except (OSError, Problem) as error:
                why = error
            if self._heard - began > 1:
                pause = 0.02  # That connection worked for a while.
            if isinstance(why, Waiting) and not self.task.supervision.keeper:
                await self._wait_to_start(str(why))
                pause = min(max(pause * 0.65, 0.15), _LONGEST_WAIT)  # A gentler back-off.
            else:
                pause = max(pause, 0.5) if isinstance(why, TimeoutError) else pause
                # A keeper that has just died, or is still starting, is no news yet.
                slow = self._heard < began < time.monotonic() - _DOUBT_SECONDS
                if pause >= 0.5 or slow:
                    await self._doubt(why)
            await self._unless_stopped(asyncio.sleep(pause))
            pause = min(pause * 2, self._patience or _LONGEST_PAUSE, _LONGEST_PAUSE)

    def follow(self, task: Task, orders: Orders) -> None:
        self.task, self.orders = task, orders
        if orders.grace is not None:
            self._stopping.set()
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

    async def _wait_to_start(self, reason: str) -> None:
        if self.task.waiting != reason:
            await self._record(lambda work: work.emit(f.RunWaiting(reason)))
        self.checked.set()

    async def _doubt(self, why: Exception | None) -> None:
        if self.task.spec.runner:
            self._watched = False
        if self.task.supervision.liveness != "unknown":
            log.info("link_lost", extra={"task": self.task.id, "error": type(why).__name__})
            await self._record(lambda work: journal.health(work, f.HealthChanged("unknown")))
        self.checked.set()
        # An outage that lasts may need a person, such as for a changed host key.
        lasting = self._explained < self._heard < time.monotonic() - 3 * self._patience
        if lasting and (runner := self.task.spec.runner) and (reason := str(why or "")):
            self._explained = time.monotonic()
            text = f"Still trying to reach it on {runner}: {reason}"
            await self._record(lambda work: work.emit(f.Notice(text, "warning")))

    async def _unless_stopped(self, step: Awaitable[object]) -> None:
        """Give up a slow step when the run is newly asked to end."""
        waits = [running := asyncio.ensure_future(step)]
        if not self._stopping.is_set():
            waits.append(asyncio.ensure_future(self._stopping.wait()))
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
            await asyncio.wait(waits)
        if not running.cancelled():
            running.result()

    async def _attach(self, runner: Runner) -> bool:
        """Follow one connection to its end. True if it is worth connecting again at once."""
        offset = self.orders.offset
        stream = await runner.connect(self.task, self.orders.run, offset)
        received, unread = bytearray(), bytearray()
        self._asked = True
        remote = first = self.task.spec.runner is not None
        beating = asyncio.create_task(self._beat()) if remote else None
        try:
            while not self.ended and (data := await self._read(stream)):
                received += data
                status = gone = None
                for kind, stamp, payload in frames.take(received):
                    if first:
                        # Time in transit makes the clock seem behind, so no deadline falls late.
                        self._skew, first = stamp - time.time_ns(), False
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
            if beating:
                beating.cancel()

    async def _beat(self) -> None:
        """A network can fall silent with no sign, and each end gives up on one that does."""
        while True:
            await asyncio.sleep(self._patience / 2)
            if self._asked:
                self._send(frames.PING)  # The reply may be waiting behind output.
            self.probe()

    async def _read(self, stream: Stream) -> bytes:
        try:
            async with asyncio.timeout(self._patience if self._asked else None) as self._silence:
                data = await stream.read()
        finally:
            self._silence = None
        self._asked = self._stream is None
        if data and self._stream:
            self._heard = time.monotonic()
        return data

    def _greet(self, stream: Stream, hello: dict[str, str], offset: int) -> None:
        known = self.task.supervision.keeper
        if known and known != journal.identity(hello):
            raise ConnectionError("another process answers at the keeper's socket")
        self._stream = stream
        self._seen_alive = self._watched = self._asked = True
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
                head = frames.INPUT_HEAD.pack(entry.id, self._there(entry.deadline))
                fault_point("before_delivery")
                stream.write(frames.frame(frames.INPUT, head + entry.data))
                fault_point("after_delivery")
        if told is None or orders.deadline != told.deadline:
            self._send(frames.DEADLINE, at=self._there(orders.deadline))
        if orders.grace is not None and (told is None or orders.grace != told.grace):
            self._send(frames.STOP, grace=orders.grace)
            self.probe()
        if orders.offset - self._acked >= _ACK_BYTES:
            self._acked = orders.offset
            self._send(frames.ACK, offset=orders.offset)

    def _there(self, deadline: float) -> float:
        """By the keeper's clock. 0 stands for no deadline."""
        return deadline and max(deadline + self._skew / 1e9, 1.0)

    def _send(self, kind: bytes, /, **fields: object) -> None:
        if self._stream:
            self._stream.write(frames.frame(kind, frames.pack(**fields)))

    async def _absorb(self, unread: bytearray, offset: int, status: f.HealthChanged | None) -> int:
        while not self.ended and (found := frames.take(unread, _JOB_BYTES)):
            if skew := self._skew:
                found = [(kind, stamp - skew, payload) for kind, stamp, payload in found]
            offset = await self._absorb_frames(found, offset)
        if status and journal.differs(self.task, status):
            await self._record(lambda work: journal.health(work, status))
        if status:
            self.checked.set()
        return offset

    async def _absorb_frames(self, found: list[journal.Frame], offset: int) -> int:
        if self._shedding and all(kind in _OUTPUT for kind, _, _ in found):
            return offset + journal.size(found)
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
            await self._launch(runner)
            return True
        cause: f.Cause = "outside"
        keeper = self.task.supervision.keeper
        same_boot = keeper is None or keeper.boot == gone.get("boot")
        if self._watched and same_boot and "outside" not in gone:
            cause = "keeper_lost"
            await asyncio.sleep(0 if self.orders.grace is not None else _ALONE_SECONDS)
        if how := gone.get("outside"):
            await self._record(lambda work: work.emit(f.Notice(how)))
        sent = self._seen_alive or any(entry.id in self._inherited for entry in self.orders.outbox)
        sure = not (began and sent)
        await self._record(lambda work: endings.run_ended(work, cause, sure=sure))
        return True

    async def _launch(self, runner: Runner) -> None:
        began = time.monotonic()
        try:
            if self.task.spec.runner:  # It can take minutes, and connecting tells how far it got.
                await self._unless_stopped(self._start(runner))
            else:
                await self._start(runner)
        except Interrupted:
            await self._record(lambda work: endings.run_ended(work, "outside"))
        except Problem as problem:
            reason = problem.detail
            await self._record(lambda work: endings.run_ended(work, "not_started", error=reason))
        log.debug("launched", extra={"task": self.task.id, "seconds": time.monotonic() - began})

    async def _start(self, runner: Runner) -> None:
        me = self._me.identity
        fields: dict[str, object] = {
            "line_limit": 0 if self.task.command else limits.LINE_BYTES,
            "server": f"{me.boot} {me.pid} {me.start}",
            "deadline": self.orders.deadline,
        }
        try:
            await self._clear_up(self.task)
        except OSError as error:
            reason = f"its last run is not cleared up ({str(error) or 'no answer'})"
            raise Waiting(reason) from None
        fault_point("before_launch")
        warning = await runner.launch(self.task, self.orders.run, fields)
        fault_point("after_launch")
        self._launched = self._watched = True
        if warning:
            await self._record(lambda work: work.emit(f.Notice(warning, "warning")))

    async def _record(self, action: Callable[[Work], None]) -> None:
        await self._writer.record(self._guarded(action), self._disk_full)

    async def _disk_full(self) -> bool:
        """Output waits for room, and the task says so. A run that is ending may use the reserve."""
        if self.orders.grace is not None and self._portions < _RESERVE_PORTIONS:
            self._portions += 1
            return self._writer.reserve.give()
        if self.task.stop_requested:
            # Its journal may be what has filled the disk, and only the run's end frees that.
            self._shedding = self._shedding or await self._say(f.Notice(_SHED, "warning"))
            return self._writer.reserve.give()
        if self.task.supervision.capture != "lost":
            await self._say(f.HealthChanged(capture="lost"))
            self.probe()  # Its reply is read once there is room, and clears the warning.
        return False

    async def _say(self, fact: f.Fact) -> bool:
        """Ahead of the output that waits. False if even this found no room."""
        with contextlib.suppress(Problem):
            action = self._guarded(lambda work: work.emit(fact))
            await self._writer.act(action, time.monotonic() + 1)
            return True
        return False

    def _guarded(self, action: Callable[[Work], None]) -> Callable[[Batch], None]:
        def if_still_running(batch: Batch) -> None:
            work = batch.work_if_any(self.task.id)
            if work and work.task.run and work.task.run.id == self.orders.run:
                action(work)

        return if_still_running
