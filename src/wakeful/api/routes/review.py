"""Reviewing a task's work, and accepting it."""

import contextlib
from typing import Annotated

from msgspec import Meta, Struct

from wakeful.api.call import Call, Json, cursor_number, reply
from wakeful.api.routing import route
from wakeful.core import limits
from wakeful.core.changes import Changes, Comments, Patch, as_message
from wakeful.core.problems import Problem
from wakeful.core.shapes import Accept, Page, Queued
from wakeful.core.views import TaskView
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle import actions, workspace
from wakeful.supervisor.workspaces import review
from wakeful.supervisor.workspaces.place import held


@route("GET", "/tasks/{id}/changes", "read", own=True)
async def get_changes(call: Call, id: str) -> Json[Changes]:
    """The files that a task has changed, committed or not."""
    async with held(call.supervisor, (await call.task(id)).id) as place:
        review.require_branch(place.task)
        return reply(await review.changes(place))


class PatchQuery(Struct):
    tree: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$")]
    path: tuple[str, ...] = ()
    cursor: str | None = None


@route("GET", "/tasks/{id}/changes/patches", "read", own=True)
async def get_patches(call: Call, id: str, query: PatchQuery) -> Json[Page[Patch]]:
    """The patches of the changes with this `tree`: of every file, or of each `path`."""
    start = cursor_number(query.cursor, 0)
    async with held(call.supervisor, (await call.task(id)).id) as place:
        review.require_branch(place.task)
        return reply(await review.patches(place, query.tree, query.path, start))


@route("POST", "/tasks/{id}/comments", "run", status=202)
async def send_comments(call: Call, id: str, body: Comments) -> Json[Queued]:
    """Send comments on lines to the agent, as one message."""
    text = as_message(body.comments)
    if len(text) > limits.PROMPT_CHARS:
        raise Problem("too_large", f"A message can have {limits.PROMPT_CHARS} characters")
    return await call.act(lambda batch: Queued(actions.message(batch.find(id), text, call.by)))


@route("POST", "/tasks/{id}/accept", "run")
async def accept_task(call: Call, id: str, body: Accept) -> Json[TaskView]:
    """Complete a task that is ready for review. Its work stays on its branch, or is merged."""
    task = await call.task(id)
    if not (body.merge or body.reviewed or review.has_branch(task)):
        return await call.act_on(id, actions.accept)
    review.require_branch(task)
    if body.merge:
        call.caller.need("decide", "Merging")
    async with held(call.supervisor, task.id) as place:
        call.more_time()
        if earlier := await call.earlier_reply():  # A repeat that has waited for the first.
            return earlier
        await _check(call, task.id)
        if body.merge:
            note = await review.merge(place, body.reviewed, call.by)
        else:
            note = await review.keep(place, body.reviewed)

        def finish(work: Work, by: str) -> str | None:
            if not body.merge:
                _accept(work, by)
            return note

        call.more_time()
        return await call.act_on(task.id, finish)


def _accept(work: Work, by: str) -> None:
    """A merge that failed does not stand in the way of accepting."""
    workspace.drop_merge(work)
    actions.accept(work, by)


class _Possible(Exception):
    pass


async def _check(call: Call, task_id: str) -> None:
    """Raise what accepting would raise, before git does anything. The trial is rolled back."""

    def trial(batch: Batch) -> None:
        _accept(batch.work(task_id), call.by)
        raise _Possible

    with contextlib.suppress(_Possible):
        await call.act(trial)
