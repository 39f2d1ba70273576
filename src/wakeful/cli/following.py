"""A task's events together with its state, so that neither runs ahead of the other."""

from collections.abc import Iterator

from wakeful.client import Client, Problem
from wakeful.client.streams import CHATTER, OnConnection
from wakeful.core.events import Event
from wakeful.core.requests import Request
from wakeful.core.views import TaskView


def updates(
    client: Client, task: TaskView, after: int, on_connection: OnConnection
) -> Iterator[tuple[list[Event], TaskView | None]]:
    """New events; and the task when it has changed, once every event up to then has been given."""
    waiting: TaskView | None = task
    known = task.revision
    while True:
        for events in client.stream(task.id, after=after, on_connection=on_connection):
            reached = events[-1].revision if events else after
            if any(event.revision > known and event.type not in CHATTER for event in events):
                try:
                    waiting = client.task(task.id)
                except Problem as problem:
                    if problem.code != "temporarily_unavailable":
                        raise
                    break  # These events come again on the next connection.
                known = waiting.revision
            after = reached
            if waiting and waiting.revision <= after:
                yield events, waiting
                waiting = None
            else:
                yield events, None


def requests_below(client: Client, task: str) -> tuple[list[Request], bool]:
    """What a task's sub-tasks wait for, at any depth, and whether any of them is still at work."""
    subtasks = list(client.all_tasks(parent=task, state=("queued", "working", "needs_input")))
    found: list[Request] = []
    for subtask in reversed(subtasks):
        found += [*subtask.pending, *requests_below(client, subtask.id)[0]]
    return found, bool(subtasks)
