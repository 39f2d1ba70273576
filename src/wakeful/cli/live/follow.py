"""A session from its first line to its last."""

from contextlib import suppress

from wakeful.cli.acting import exit_status
from wakeful.cli.draw import requests, tasks
from wakeful.cli.output import Styled, hang, paint, say, say_lines
from wakeful.client import Client
from wakeful.core.states import TERMINAL
from wakeful.core.views import TaskView


def follow(client: Client, task: TaskView, after: int, full: bool) -> int:
    """Return the exit status: that of `wait` for a task that has ended, else 0."""
    say(paint(f"Task {task.id} · {task.agent or 'command'} · {task.cwd}", "dim"))
    if after:
        say(paint(f"… For what came earlier: wakeful logs {task.id}", "dim"))
    with suppress(KeyboardInterrupt):  # Ctrl-C is a signal until the session takes the keyboard.
        from wakeful.cli.live.session import Session

        task = Session(client, task, after, full).run()
    lines = [Styled()]
    if task.state == "failed" and task.command:
        lines += [line for failure in task.pending for line in requests.request(failure)]
    lines += tasks.status(task)
    if task.state == "canceled":
        lines += tasks.already_happened(client.summary(task.id))
    lines += tasks.next_commands(task)
    if task.state not in TERMINAL:
        lines += hang("", f"Detached; the task goes on. To come back: wakeful attach {task.id}")
    say_lines(lines)
    return exit_status(task) if task.state in TERMINAL else 0
