"""Reading a run's journal into the record, a frame at a time and each frame once."""

from datetime import UTC, datetime
from typing import Any, cast

import msgspec

from wakeful.core import facts as f
from wakeful.core.supervision import Capture, Identity, InputState, Liveness, Observer
from wakeful.core.task import Task
from wakeful.drivers.signals import Send
from wakeful.keeper import frames, processes
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import endings, outputs, recovery, runs, turns

Frame = tuple[bytes, int, bytes]
_TAIL_BYTES = 4000


def size(found: list[Frame]) -> int:
    return sum(frames.HEADER.size + len(payload) for _, _, payload in found)


def absorb(work: Work, found: list[Frame], offset: int) -> None:
    run, now = work.run, work.batch.now
    for kind, nanoseconds, payload in found:
        offset += frames.HEADER.size + len(payload)
        if offset <= run.offset or work.checkpoint is not run:
            continue
        run.offset = offset
        # When it happened, not when it is read; but another machine's clock may be off.
        seconds = min(max(nanoseconds / 1e9, work.task.updated_at.timestamp()), now.timestamp())
        work.at = datetime.fromtimestamp(seconds, UTC)
        _frame(work, kind, payload)
        if work.task.requests:
            outputs.mind_requests(work)
    work.at = now


def skip(work: Work, frame: Frame, offset: int) -> None:
    work.run.offset = max(work.run.offset, offset + size([frame]))
    work.emit(f.Notice("Some of the agent's output could not be read, and was left out", "warning"))


def _frame(work: Work, kind: bytes, payload: bytes) -> None:
    run = work.run
    if kind == frames.STDOUT:
        run.active = work.at
        found = run.driver.stdout(payload, work.at)
        if printed := [each.text for each in found if type(each) is f.Output]:
            run.stdout = (run.stdout + "".join(printed)[-_TAIL_BYTES:].encode())[-_TAIL_BYTES:]
        outputs.take(work, found)
    elif kind == frames.STDERR:
        run.stderr = (run.stderr + payload)[-_TAIL_BYTES:]
        outputs.take(work, run.driver.stderr(payload))
    elif kind == frames.TOOL and not work.task.command:
        outputs.take(work, runs.agent(work).tool_server(*frames.address(payload), work.at))
    elif kind == frames.OVERLONG_END:
        outputs.take(work, runs.agent(work).overlong_end(payload, work.at))
    elif kind == frames.OVERLONG:
        outputs.take(work, runs.agent(work).overlong(payload))
    else:
        _news(work, kind, frames.unpack(payload))


def _news(work: Work, kind: bytes, fields: dict[str, str]) -> None:
    """A kind that this version does not know is passed over."""
    if kind == frames.RECEIPT:
        _receipt(work, int(fields["id"]), fields["result"])
    elif kind == frames.STARTED:
        _started(work, fields)
    elif kind == frames.OBSERVER:
        _observer(work, fields)
    elif kind == frames.ENDING:
        work.run.cause = cast(f.Cause, fields["cause"])
    elif kind == frames.EXIT:
        status = int(fields["status"]) if "status" in fields else None
        endings.run_ended(work, cast(f.Cause, fields["cause"]), status, fields.get("error"))


def _started(work: Work, fields: dict[str, str]) -> None:
    agent = Identity(int(fields["agent_pid"]), fields.get("boot"), fields.get("agent_start"))
    work.emit(f.KeeperStarted(identity(fields), agent, int(fields["version"])))
    work.run.began = work.batch.now
    if not work.task.command and "program" in fields:
        relay = (fields["python"], "-I", "-S", fields["program"], "relay", fields["folder"])
        runs.agent(work).session.relay = relay
    if work.task.plain and not work.task.setting_up and not work.task.terminal:
        recovery.agent_is_back(work)
        work.emit(f.TurnStarted(work.task.turns + 1))
        work.emit(f.TurnDelivered())


def _receipt(work: Work, number: int, result: str) -> None:
    run = work.run
    entry = next((entry for entry in run.outbox if entry.id == number), None)
    if entry is None:
        return
    run.outbox = tuple(other for other in run.outbox if other is not entry)
    written = result == "written"
    if entry.request and written:
        work.delivered(entry.request, "delivered")
    elif entry.request:
        turns.undelivered(work, entry.request, withdrawn=number <= run.withdrawn)
        if work.task.turn is None and work.task.state != "working":
            turns.carry_on(work)
    if entry.refusal and result in ("expired", "withdrawn"):
        runs.send(work, Send(entry.refusal))
    if entry.prompt and work.task.turn:
        if written:
            work.emit(f.TurnDelivered())
        elif result != "failed":
            endings.turn_over(work, "stopped", None, unsent=True)


def _observer(work: Work, fields: dict[str, str]) -> None:
    """Evidence that is missing or malformed proves nothing, and is no error."""
    kind = fields.get("kind")
    if kind not in ("server", "parent_process") or not fields.get("pid", "").isdecimal():
        return
    try:
        started_at = msgspec.convert(fields.get("started_at"), datetime)
    except msgspec.ValidationError:
        started_at = None
    started_at = started_at if started_at and started_at.tzinfo else None
    observer = Observer(cast(Any, kind), identity(fields), started_at)
    work.emit(f.ObserverAttached(observer, _dead(work.task.supervision.server)))


def _dead(process: Identity | None) -> bool:
    if process is None or not process.complete:
        return False
    return (
        process.boot != processes.boot_id() or processes.start_stamp(process.pid) != process.start
    )


def identity(fields: dict[str, str]) -> Identity:
    return Identity(int(fields["pid"]), fields.get("boot"), fields.get("start"))


def read_status(fields: dict[str, str]) -> f.HealthChanged:
    """An older keeper may say less."""
    # Processes that outlive SIGKILL cannot be confirmed gone, and a person may give up on them.
    liveness: Liveness = "unknown" if fields.get("stuck") == "1" else "alive"
    capture, input_state = fields.get("capture", "unknown"), fields.get("input", "unknown")
    return f.HealthChanged(liveness, cast(Capture, capture), cast(InputState, input_state))


def differs(task: Task, status: f.HealthChanged) -> bool:
    known = task.supervision
    return f.HealthChanged(known.liveness, known.capture, known.input) != status


def health(work: Work, status: f.HealthChanged) -> None:
    if status.capture is None:
        status = f.HealthChanged(status.liveness, "unknown", "unknown")
    if differs(work.task, status):
        work.emit(status)
