"""Usage, and deleting tasks."""

import contextlib
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import route
from wakeful.core.problems import Problem
from wakeful.core.reports import Prune, Pruned, Usage
from wakeful.core.shapes import Page
from wakeful.store import usage
from wakeful.supervisor import retention


class UsageQuery(Struct):
    days: Annotated[int, Meta(ge=1, le=36_600)] = 30


@route("GET", "/usage", "read")
async def get_usage(call: Call, query: UsageQuery) -> Json[Page[Usage]]:
    """Cost, time and outcomes by day and agent, oldest first."""
    now = datetime.now(UTC)
    return reply(Page(await call.supervisor.scan(lambda db: usage.by_day(db, query.days, now), 30)))


@route("POST", "/tasks/{id}/delete", "admin")
async def delete_task(call: Call, id: str) -> Json[Pruned]:
    """Delete a task that is not at work, with its sub-tasks and all of their content."""
    return await _answer(call, await retention.delete(call.supervisor, (await call.task(id)).id))


@route("POST", "/prune", "admin")
async def prune(call: Call, body: Prune) -> Json[Pruned]:
    """List the archived tasks that have not changed for a time; with `confirm`, delete them."""
    return await _answer(
        call, await retention.prune(call.supervisor, body.older_than, body.confirm)
    )


async def _answer(call: Call, result: Pruned) -> Json[Pruned]:
    """The reply that is kept for a repeat has no titles, which would outlive their tasks."""
    if result.removed:
        call.more_time()
        kept = replace(result, items=[replace(item, title="") for item in result.items])
        with contextlib.suppress(Problem):  # They are deleted, whether or not this is stored.
            await call.act(lambda _: kept)
    return reply(result)
