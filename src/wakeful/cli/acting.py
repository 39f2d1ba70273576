"""What the verbs that act on tasks share."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from wakeful.cli.draw import tasks as draw
from wakeful.cli.output import complain, paint, remark, say_json, say_lines
from wakeful.client import Client, Problem, Unreachable
from wakeful.core.views import TaskView

CONFIRM_SECONDS = 15


def report(task: TaskView, as_json: bool, done: str | None = None) -> None:
    """`done` says what happened, where the task's state does not."""
    if as_json:
        say_json(task)
    else:
        say_lines(draw.status(task, done))


def attempt_each(names: Iterable[str], act: Callable[[str], None]) -> bool:
    """Whether all went well. One task's refusal does not keep the others from their turn."""
    fine = True
    for name in names:
        try:
            act(name)
        except Unreachable:
            raise
        except Problem as problem:
            complain(problem.detail)
            fine = False
    return fine


def stopped(client: Client, task: TaskView) -> TaskView:
    """A task that was asked to stop: once that is confirmed, or as it is after a while."""
    if not task.stop_requested:
        return task
    with suppress(TimeoutError):
        return client.wait(task.id, until=lambda t: not t.stop_requested, timeout=CONFIRM_SECONDS)
    return client.task(task.id)


def tell_connection(connected: bool) -> None:
    text = "The server is back" if connected else "The server is away; waiting for it to return"
    remark(paint(text, "dim"))


def exit_status(task: TaskView) -> int:
    return {"failed": 1, "canceled": 1, "needs_input": 3}.get(task.state, 0)
