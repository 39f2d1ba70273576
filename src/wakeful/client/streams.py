"""Server-sent events, read through lost connections and restarts with nothing missed."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import msgspec

from wakeful.client.transport import BROKEN, Transport, Unclear, Unreachable, pauses
from wakeful.core.problems import Problem
from wakeful.core.views import TaskView

if TYPE_CHECKING:
    from wakeful.client.client import Client
    from wakeful.core.events import Event

SILENCE = 30
"""Seconds after which a connection counts as lost. The server pings every ten."""
CHATTER = frozenset({"text", "thought", "output", "tool_call"})
"""The events that come in floods, and change no state."""
OnConnection = Callable[[bool], None]


class Removed(msgspec.Struct, frozen=True):
    """A task that was deleted."""

    id: str


def busy(task: TaskView) -> bool:
    """The task will change without a person: it is queued, working, stopping or resuming."""
    return task.state in ("queued", "working") or task.indicator.icon == "running"


class Watch:
    """One stream's connections, one after another, and the bounds on waiting for them."""

    def __init__(
        self,
        transport: Transport,
        timeout: float | None,
        patience: float | None,
        on_connection: OnConnection | None,
    ) -> None:
        self._transport = transport
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._patience = math.inf if patience is None else patience
        self._on_connection = on_connection or (lambda _: None)
        self._lost_at: float | None = None
        self._pauses = pauses(1)

    def messages(self, path: str) -> Iterator[tuple[str, bytes]]:
        """The name and data of each message on one connection. It starts with an "open"."""
        with self._transport.stream(path, min(SILENCE, self._left())) as read:
            if self._lost_at is not None:
                self._lost_at = None
                self._on_connection(True)
            yield "open", b""
            name, data, rest = "message", list[bytes](), bytearray()
            while chunk := read(min(SILENCE, self._left())):
                self._pauses = pauses(1)
                rest += chunk
                if b"\n" not in chunk:
                    continue
                *lines, rest = rest.split(b"\n")
                for line in lines:
                    field, _, value = bytes(line).removesuffix(b"\r").partition(b":")
                    if field == b"event":
                        name = value.strip().decode()
                    elif field == b"data":
                        data.append(value.removeprefix(b" "))
                    elif not line.strip():
                        if data:
                            yield name, b"\n".join(data)
                        name, data = "message", []

    def recover(self, error: Exception) -> None:
        """Wait until it is time to connect again, or raise if that is of no use."""
        if isinstance(error, Problem) and error.code != "temporarily_unavailable":
            raise error
        left = self._left()
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            self._on_connection(False)
        if time.monotonic() - self._lost_at >= self._patience:
            raise Unreachable(f"The server has been away for {self._patience:g} s: {error}")
        time.sleep(min(next(self._pauses), left))

    def _left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("The time to wait is up")
        return left


_LOST = (*BROKEN, Unclear, Problem, msgspec.DecodeError)
_CLOSED = "the server closed the stream"


def batches(client: Client, watch: Watch, task: str, after: int) -> Generator[list[Event]]:
    from wakeful.core.events import decode_events

    while True:
        try:
            for name, data in watch.messages(f"/api/v1/tasks/{task}/stream?after={after}"):
                if name == "open":
                    yield []
                elif name == "message":
                    events = [event for event in decode_events(data) if event.revision > after]
                    while events and events[-1].revision != after + len(events):
                        if not (missed := client.events(task, after=after)):
                            raise Unclear("the stream is ahead of the record")
                        after = missed[-1].revision
                        yield missed
                        events = [event for event in events if event.revision > after]
                    if events:
                        after = events[-1].revision
                        yield events
            raise Unclear(_CLOSED)
        except _LOST as error:
            watch.recover(error)


def wait(
    client: Client, watch: Watch, view: TaskView, until: Callable[[TaskView], object]
) -> TaskView:
    while not until(view):
        with closing(batches(client, watch, view.id, view.revision)) as stream:
            for events in stream:
                if not events or events[-1].revision <= view.revision:
                    continue
                try:
                    view = client.task(view.id)
                except Problem as problem:
                    watch.recover(problem)
                    break
                if until(view):
                    break
                if all(event.type in CHATTER for event in events):
                    time.sleep(0.02)  # A flood of output must not become a flood of requests.
    return view


def board(client: Client, watch: Watch) -> Generator[TaskView | Removed]:
    known: dict[str, int] = {}
    while True:
        try:
            for name, data in watch.messages("/api/v1/stream"):
                for change in _changes(client, name, data, set(known)):
                    if isinstance(change, Removed):
                        known.pop(change.id, None)
                        yield change
                    elif change.revision > known.get(change.id, 0):
                        known[change.id] = change.revision
                        yield change
            raise Unclear(_CLOSED)
        except _LOST as error:
            watch.recover(error)


def _changes(
    client: Client, name: str, data: bytes, known: set[str]
) -> Iterator[TaskView | Removed]:
    if name == "message":
        yield from msgspec.json.decode(data, type=list[TaskView])
    elif name == "removed":
        yield from map(Removed, msgspec.json.decode(data, type=list[str]))
    elif name == "hello":
        for task in client.all_tasks():
            known.discard(task.id)
            yield task
        # These were archived or deleted while there was no connection.
        for task_id in known:
            try:
                yield client.task(task_id)
            except Problem as problem:
                if problem.code != "not_found":
                    raise
                yield Removed(task_id)
