"""What a person can do to a task."""

from collections.abc import Callable

from wakeful.api.call import Call, Json
from wakeful.api.routing import route
from wakeful.core.shapes import NewCharge, NewMessage, Queued, Rename, Resume
from wakeful.core.views import TaskView
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import actions, charges


@route("POST", "/tasks/{id}/messages", "run", status=202)
async def send_message(call: Call, id: str, body: NewMessage) -> Json[Queued]:
    """Send the agent a message. It waits its turn if the agent is busy."""
    return await call.act(lambda b: Queued(actions.message(b.find(id), body.text, call.by)))


@route("POST", "/tasks/{id}/messages/{message}/withdraw", "run")
async def withdraw_message(call: Call, id: str, message: str) -> Json[TaskView]:
    """Take back a message that is still waiting."""
    return await call.act_on(id, lambda work, by: actions.withdraw(work, message, by))


@route("POST", "/tasks/{id}/start", "run")
async def start_task(call: Call, id: str) -> Json[TaskView]:
    """Let a task that was made with `start: false` begin."""
    return await _setting_to_work(call, id, actions.start)


@route("POST", "/tasks/{id}/resume", "run", status=202)
async def resume_task(call: Call, id: str, body: Resume) -> Json[TaskView]:
    """Bring an interrupted agent back. With `continue`, it or a paused one goes on working."""
    return await _setting_to_work(call, id, lambda w, by: actions.resume(w, body.proceed, by))


async def _setting_to_work(
    call: Call, id: str, action: Callable[[Work, str], str | None]
) -> Json[TaskView]:
    def checked(work: Work, by: str) -> str | None:
        if work.task.plain:
            call.caller.need("decide", "Starting a plain command")
        return action(work, by)

    return await call.act_on(id, checked)


@route("POST", "/tasks/{id}/cancel", "run", status=202)
async def cancel_task(call: Call, id: str) -> Json[TaskView]:
    """Stop a task and its sub-tasks. It is canceled once its processes are gone."""
    return await call.act_on(id, actions.cancel)


@route("POST", "/tasks/{id}/stop-turn", "run", status=202)
async def stop_turn(call: Call, id: str) -> Json[TaskView]:
    """Stop only the turn that is open."""
    return await call.act_on(id, actions.stop_turn)


@route("POST", "/tasks/{id}/abandon", "decide")
async def abandon_task(call: Call, id: str) -> Json[TaskView]:
    """Give up on a stop that cannot be confirmed."""
    return await call.act_on(id, actions.abandon)


@route("POST", "/tasks/{id}/reopen", "run")
async def reopen_task(call: Call, id: str) -> Json[TaskView]:
    """Let a completed or canceled task take messages again."""
    return await call.act_on(id, actions.reopen)


@route("POST", "/tasks/{id}/archive", "run")
async def archive_task(call: Call, id: str) -> Json[TaskView]:
    """Take a task that is not at work out of the lists."""
    return await call.act_on(id, actions.archive)


@route("POST", "/tasks/{id}/unarchive", "run")
async def unarchive_task(call: Call, id: str) -> Json[TaskView]:
    """Put a task back in the lists."""
    return await call.act_on(id, actions.unarchive)


@route("POST", "/tasks/{id}/rename", "run")
async def rename_task(call: Call, id: str, body: Rename) -> Json[TaskView]:
    """Set the title. The agent never replaces it."""
    return await call.act_on(id, lambda work, by: actions.rename(work, body.title, by))


@route("POST", "/tasks/{id}/charges", "decide")
async def add_charge(call: Call, id: str, body: NewCharge) -> Json[TaskView]:
    """Enter a charge, a correction or a refund in the task's ledger."""
    return await call.act_on(id, lambda work, by: charges.charge(work, body, by))
