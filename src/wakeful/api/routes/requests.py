"""The inbox, and responding."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from wakeful.api.call import Call, Json, cursor_number, reply
from wakeful.api.routing import route
from wakeful.core import limits
from wakeful.core.requests import Request, RequestState, Response
from wakeful.core.shapes import Claim, Page
from wakeful.core.views import present_request
from wakeful.store import requests
from wakeful.supervisor.lifecycle import decisions


class RequestQuery(Struct):
    state: Literal[RequestState, "settled", "any"] = "pending"
    task: str | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = 200
    cursor: str | None = None


@route("GET", "/requests", "read", own=True)
async def list_requests(call: Call, query: RequestQuery) -> Json[Page[Request]]:
    """Requests, oldest first: the inbox, or with `state` the audit of who decided what."""
    prefix = query.task or call.caller.task
    task_id = (await call.task(prefix)).id if prefix else None
    after = cursor_number(query.cursor, 0)
    found, following = await call.read(
        lambda db: requests.page(db, query.state, task_id, after, query.limit)
    )
    items = [present_request(request) for request in found]
    return reply(Page(items, str(following) if following else None))


@route("GET", "/requests/{id}", "read", own=True)
async def get_request(call: Call, id: str) -> Json[Request]:
    """A request, by its id or any unique prefix of it."""
    request = await call.read(lambda db: requests.find(db, id))
    if call.caller.task and call.caller.task != request.task:
        call.caller.need("read")
    return reply(present_request(request))


@route("POST", "/requests/{id}/respond", "decide", claim=True)
async def respond(call: Call, id: str, body: Response) -> Json[Claim]:
    """Answer a question, or decide an approval or a failure. The first response wins."""
    return await call.act(lambda batch: decisions.respond(batch, id, body, call.by))
