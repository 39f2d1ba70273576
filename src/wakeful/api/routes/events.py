"""A task's events, by the page and as they happen, and the stream of changes to all tasks."""

import asyncio
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta, Struct

from wakeful.api.call import Call, Json
from wakeful.api.routes.server import describe
from wakeful.api.routing import route
from wakeful.api.sse import PING, EventStream, has_news
from wakeful.core import limits
from wakeful.core.events import encoder, wire_type
from wakeful.core.problems import Problem
from wakeful.store import events, tasks

Revision = Annotated[int, Meta(ge=0, le=2**53)]
_BOARD_SECONDS = 0.05
if TYPE_CHECKING:
    EventPage = Any
else:
    EventPage = msgspec.defstruct("EventPage", [("items", list[wire_type()])])


class EventQuery(Struct):
    after: Revision | None = None
    before: Revision | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = limits.PAGE


@route("GET", "/tasks/{id}/events", "read", own=True)
async def list_events(call: Call, id: str, query: EventQuery) -> Json[EventPage]:
    """The first events after a revision, or the last before one, by rising revision."""
    if query.after is not None and query.before is not None:
        raise Problem("invalid_request", "Give `after` or `before`, not both")
    task = await call.task(id)
    read = events.after if query.before is None else events.before
    revision = query.after or query.before or 0
    chunks = await call.read(lambda db: read(db, task.id, revision, query.limit))
    return Json(b'{"items":%b}' % events.joined(chunks))


class StreamQuery(Struct):
    after: Revision = 0


@route("GET", "/tasks/{id}/stream", "read", own=True, media="text/event-stream")
async def stream_events(call: Call, id: str, query: StreamQuery) -> EventStream:
    """Each message's `data` is an array of events, and its `id` the last revision among them."""
    task = await call.task(id)
    try:
        last = call.request.headers.get("last-event-id") or query.after
        after = msgspec.convert(last, Revision, strict=False)
    except msgspec.ValidationError:
        raise Problem("invalid_request", "Last-Event-ID must be a revision") from None
    return _stream(call, _events(call, task.id, after))


async def _events(call: Call, task_id: str, after: int) -> AsyncGenerator[bytes, None]:
    read = call.supervisor.read
    with call.app.hub.watching_task(task_id) as watcher:
        yield PING
        # Read only now, so that no commit falls between the record and the hub.
        watcher.offer((await read(lambda db: tasks.find(db, task_id))).revision, [])
        while not watcher.closed:
            if after >= watcher.revision:
                if not await has_news(watcher):
                    yield PING
                continue
            chunks = watcher.take(after) or await read(
                lambda db, after=after: events.after(db, task_id, after, 2 * limits.PAGE)  # type: ignore[misc]
            )
            if not chunks:
                return
            after = chunks[-1].last
            yield b"".join(b"id: %d\ndata: %b\n\n" % (chunk.last, chunk.data) for chunk in chunks)


@route("GET", "/stream", "read", media="text/event-stream")
async def stream_changes(call: Call) -> EventStream:
    """Each unnamed message is an array of the tasks that changed.

    The first message is `hello`, with the server's details: list tasks after it, and no change
    is missed. A `removed` message is an array of the ids of deleted tasks.
    """
    return _stream(call, _changes(call))


async def _changes(call: Call) -> AsyncGenerator[bytes, None]:
    with call.app.hub.watching_board() as watcher:
        yield b"event: hello\ndata: %b\n\n" % encoder.encode(describe(call))
        while not watcher.closed:
            if not await has_news(watcher):
                yield PING
            changed, watcher.changed = watcher.changed, {}
            if changed:
                yield b"data: [%b]\n\n" % b",".join(view.encoded() for view in changed.values())
            removed, watcher.removed = watcher.removed, []
            if removed:
                yield b"event: removed\ndata: %b\n\n" % encoder.encode(removed)
            await asyncio.sleep(_BOARD_SECONDS)


def _stream(call: Call, messages: AsyncGenerator[bytes, None]) -> EventStream:
    return EventStream(messages, lambda: call.app.access.still_valid(call.caller))
