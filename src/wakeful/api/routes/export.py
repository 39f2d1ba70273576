"""A task's whole record, as a file."""

from collections.abc import AsyncIterator
from typing import Literal

from msgspec import Struct
from starlette.responses import Response, StreamingResponse

from wakeful.api.call import Call
from wakeful.api.routing import attachment, route
from wakeful.core import export, limits
from wakeful.core.events import decode_events, encoder
from wakeful.core.views import TaskView
from wakeful.store import events


class ExportQuery(Struct):
    format: Literal["markdown", "json"] = "markdown"


@route("GET", "/tasks/{id}/export", "read", own=True, media="application/octet-stream")
async def export_task(call: Call, id: str, query: ExportQuery) -> Response:
    """The conversation as Markdown, or `{task, events}` with every event as JSON."""
    task = call.present(await call.task(id))
    if query.format == "json":
        body, name, media = _json(call, task), f"{task.id}.json", "application/json"
    else:
        body, name, media = _markdown(call, task), f"{task.id}.md", "text/markdown"
    headers = attachment(b"", f"wakeful-{name}", media).headers
    del headers["content-length"]
    return StreamingResponse(body, headers=headers)


async def _json(call: Call, task: TaskView) -> AsyncIterator[bytes]:
    before = b'{"task":%b,"events":[' % encoder.encode(task)
    async for page in _pages(call, task):
        yield before + page[1:-1]
        before = b","
    yield b"]}\n"


async def _markdown(call: Call, task: TaskView) -> AsyncIterator[bytes]:
    transcript = export.Transcript()
    yield export.heading(task).encode()
    async for page in _pages(call, task):
        yield transcript.add(decode_events(page)).encode()
    yield transcript.finish().encode()


async def _pages(call: Call, task: TaskView) -> AsyncIterator[bytes]:
    """JSON arrays of the events up to the task's revision, however it goes on meanwhile."""

    async def after(revision: int) -> list[events.Chunk]:
        most = min(limits.PAGE, task.revision - revision)
        return await call.supervisor.scan(lambda db: events.after(db, task.id, revision, most))

    revision = 0
    while revision < task.revision:
        chunks = await after(revision)
        if not chunks:  # The connection is then cut, so the file cannot pass for a whole one.
            raise LookupError(f"task {task.id} was deleted during its export")
        yield events.joined(chunks)
        revision = chunks[-1].last
