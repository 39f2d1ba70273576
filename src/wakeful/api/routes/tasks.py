"""Making and reading tasks."""

from typing import Annotated, Literal, cast, get_args

from msgspec import Meta, Struct

from wakeful.api.call import Call, Json, cursor_number, reply
from wakeful.api.routing import route
from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.shapes import NewTask, Page
from wakeful.core.states import State
from wakeful.core.summary import Summary, summarise
from wakeful.core.views import TaskView
from wakeful.store import events, listing
from wakeful.supervisor import agents, environments, search, workspaces
from wakeful.supervisor.lifecycle import creation


@route("POST", "/tasks", "run", status=201)
async def create_task(call: Call, body: NewTask) -> Json[TaskView]:
    """Start an agent on a prompt, or a plain command."""
    config = call.supervisor.current_config()
    if body.command:
        call.caller.need("decide", "Starting a plain command")
    if body.env is not None:
        call.caller.need("decide", "Setting a task's environment")
    creation.check(body)
    if body.mode and not body.command:
        profile = agents.chosen(
            config, body.agent, environments.base(body.env), call.supervisor.home
        )
        if body.mode != profile.mode:
            call.caller.need("decide", "Choosing another mode than the agent's asking mode")
    isolated, note = await workspaces.plan(body)
    call.more_time()
    return await call.act(
        lambda batch: call.settled(creation.create(batch, body, call.by, isolated), note)
    )


class TaskQuery(Struct):
    state: tuple[str, ...] = ()
    q: Annotated[str, Meta(max_length=1000)] | None = None
    parent: str | None = None
    archived: Literal["false", "true", "any"] = "false"
    interrupted: bool = False
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = 50
    cursor: str | None = None


@route("GET", "/tasks", "read")
async def list_tasks(call: Call, query: TaskQuery) -> Json[Page[TaskView]]:
    """Tasks, newest first. `state` takes several, with commas; `q` searches their text."""
    states = tuple(state for given in query.state for state in given.split(","))
    if unknown := set(states) - set(get_args(State)):
        detail = f"There is no state {min(unknown)[:40]!r}; use {', '.join(get_args(State))}"
        raise Problem("invalid_request", detail)
    wanted = listing.Filter(
        states=cast(tuple[State, ...], states),
        archived=None if query.archived == "any" else query.archived == "true",
        parent=(await call.task(query.parent)).id if query.parent else None,
        interrupted=query.interrupted,
        words=query.q,
    )
    before = cursor_number(query.cursor, listing.NO_CURSOR)
    if query.q:
        await search.caught_up(call.supervisor)
    found, following = await call.read(lambda db: listing.page(db, wanted, before, query.limit))
    return reply(
        Page([call.present(task) for task in found], str(following) if following else None)
    )


@route("GET", "/tasks/{id}", "read", own=True)
async def get_task(call: Call, id: str) -> Json[TaskView]:
    """A task, by its id or any unique prefix of it."""
    return reply(call.present(await call.task(id)))


@route("GET", "/tasks/{id}/summary", "read", own=True)
async def get_summary(call: Call, id: str) -> Json[Summary]:
    """What a task has done: its result, effects, timeline and ledger."""
    task = await call.task(id)
    return reply(await call.supervisor.scan(lambda db: summarise(events.replay(db, task.id)), None))
