"""Reviewing a task's work, and accepting it."""

from wakeful.api.call import Call, Json
from wakeful.api.routing import route
from wakeful.core.problems import Problem
from wakeful.core.shapes import Accept
from wakeful.core.views import TaskView
from wakeful.supervisor.lifecycle import actions


@route("POST", "/tasks/{id}/accept", "run")
async def accept_task(call: Call, id: str, body: Accept) -> Json[TaskView]:
    """Complete a task that is ready for review."""
    if body.merge:
        raise Problem("invalid_request", "This task has no branch to merge")
    return await call.act_on(id, actions.accept)
