"""One call to the API, as its handler sees it."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request

from wakeful.api.access import Access, Caller
from wakeful.api.hub import Hub
from wakeful.core.events import encoder
from wakeful.core.problems import Problem
from wakeful.core.shapes import Claim, IssuedToken, Pairing, Queued
from wakeful.core.task import Task
from wakeful.core.views import TaskView, present
from wakeful.store import replies, tasks
from wakeful.store.connection import Connection
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle.advance import settle
from wakeful.supervisor.supervisor import Supervisor

T = TypeVar("T")
# A claim has five seconds. The rest is for the refusal to reach the person within them too.
_SECONDS = 4.7


class App(Struct):
    supervisor: Supervisor
    access: Access
    hub: Hub
    stop: asyncio.Event


class Json(Generic[T]):
    """A reply that is already encoded. `T` is for the OpenAPI document."""

    def __init__(self, body: bytes) -> None:
        self.body = body


def reply(value: T) -> Json[T]:
    return Json(encoder.encode(value))


class Call:
    def __init__(self, app: App, request: Request, caller: Caller) -> None:
        self.app = app
        self.supervisor = app.supervisor
        self.request = request
        self.caller = caller
        self.by = caller.name
        self._deadline = time.monotonic() + _SECONDS
        self._key: tuple[str, str] | None = None

    def note_body(self, body: object) -> None:
        """With a key, the same caller's same request has one effect."""
        if key := self.request.headers.get("idempotency-key"):
            asked = self.request.scope["path"].encode() + msgspec.json.encode(body)
            self._key = _hash(f"{self.caller.token} {key}".encode()), _hash(asked)

    def more_time(self) -> None:
        """After slow work outside the record, such as a merge, its result has its own deadline."""
        self._deadline = time.monotonic() + _SECONDS

    async def earlier_reply(self) -> Json[Any] | None:
        key = self._key
        body = await self.read(lambda db: replies.find(db, *key)) if key else None
        return None if body is None else Json(body)

    async def read(self, query: Callable[[Connection], T]) -> T:
        return await self.supervisor.read(query, max(self._deadline - time.monotonic(), 0.1))

    async def task(self, prefix: str) -> Task:
        task = await self.read(lambda db: tasks.find(db, prefix))
        if self.caller.task and self.caller.task != task.id:
            self.caller.need("read")
        return task

    def present(self, task: Task, note: str | None = None) -> TaskView:
        view = present(task, self.supervisor.identity)
        return replace(view, note=note) if note else view

    async def act(self, action: Callable[[Batch], T]) -> Json[T]:
        """Change the record. The reply is stored with the change, or neither is."""

        def once(batch: Batch) -> bytes:
            if self._key and (earlier := replies.find(batch.db, *self._key)):
                return earlier
            result = action(batch)
            body = encoder.encode(result)
            if self._key:
                secret = isinstance(result, IssuedToken | Pairing)
                replies.add(batch.db, *self._key, _about(result, batch), None if secret else body)
            return body

        with contextlib.suppress(Problem):  # A broken edit must not keep a person from answering.
            self.supervisor.current_config()
        return Json(await self.supervisor.writer.act(once, self._deadline))

    async def act_on(
        self, prefix: str, action: Callable[[Work, str], str | None]
    ) -> Json[TaskView]:
        """Do something to a task, and reply with the task as that leaves it."""

        def change(batch: Batch) -> TaskView:
            work = batch.find(prefix)
            return self.settled(work, action(work, self.by))

        return await self.act(change)

    def settled(self, work: Work, note: str | None = None) -> TaskView:
        settle(work.batch)
        return self.present(work.task, note)


def _about(result: object, batch: Batch) -> str | None:
    """The task whose content a reply holds, so that deleting the task deletes the reply."""
    if isinstance(result, TaskView):
        return result.id
    if isinstance(result, Claim):
        return result.request.task
    return next(iter(batch.works)) if isinstance(result, Queued) else None


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def cursor_number(cursor: str | None, default: int) -> int:
    if cursor is None:
        return default
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise Problem("invalid_request", "cursor must be the `next` of an earlier page")
    return int(cursor)
