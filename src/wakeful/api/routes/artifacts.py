"""A task's artifacts."""

from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response

from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import attachment, route
from wakeful.core.artifacts import Artifact
from wakeful.core.problems import Problem
from wakeful.core.shapes import Edit, Page
from wakeful.core.views import TaskView
from wakeful.store import artifacts as store
from wakeful.supervisor.lifecycle import artifacts


@route("GET", "/tasks/{id}/artifacts", "read", own=True)
async def list_artifacts(call: Call, id: str) -> Json[Page[Artifact]]:
    """Each artifact with its current version. Every version is an `artifact_saved` event."""
    return reply(Page(list((await call.task(id)).artifacts)))


class VersionQuery(Struct):
    version: Annotated[int, Meta(ge=1, lt=2**31)] | None = None


@route("GET", "/tasks/{id}/artifacts/{name}", "read", own=True, media="application/octet-stream")
async def get_artifact(call: Call, id: str, name: str, query: VersionQuery) -> Response:
    """An artifact's content: its current version, unless another is named."""
    task = await call.task(id)
    number = query.version or artifacts.named(task, name).current.number
    known = artifacts.named(task, name).name
    content = await call.read(lambda db: store.content(db, task.id, known, number))
    if content is None:
        raise Problem("not_found", f"{name} has no version {number}")
    return attachment(content, name, "application/octet-stream")


@route("POST", "/tasks/{id}/artifacts/{name}", "decide")
async def edit_artifact(call: Call, id: str, name: str, body: Edit) -> Json[TaskView]:
    """Store a person's edit as a version of its own, which no version of the agent's replaces."""
    return await call.act_on(id, lambda work, by: artifacts.edit(work, name, body.text, by))
