"""What can be typed after a slash."""

from collections.abc import Callable
from typing import NamedTuple

from wakeful.cli.draw import diffs
from wakeful.cli.output import Styled, hang, paint
from wakeful.client import Client, Problem
from wakeful.core.views import TaskView


class Command(NamedTuple):
    help: str
    run: Callable[[TaskView], TaskView | list[Styled] | None]
    offered: Callable[[TaskView], object]
    """Whether the status line suggests it now. The server decides whether it is allowed."""


class Commands(dict[str, Command]):
    def __init__(self, client: Client) -> None:
        self._client = client
        self._reviewed: str | None = None
        self["/diff"] = Command("Show the changes", self._diff, _mergeable)
        self["/accept"] = Command(
            "Accept the result", lambda t: client.accept(t.id), _can("accept")
        )
        self["/merge"] = Command("Accept it, and merge what /diff showed", self._merge, _mergeable)
        self["/resume"] = Command(
            "Bring an interrupted agent back", lambda t: client.resume(t.id), _can("resume")
        )
        self["/continue"] = Command(
            "Have the agent go on", lambda t: client.resume(t.id, proceed=True), _can("continue")
        )
        self["/withdraw"] = Command(
            "Take back the last queued message",
            self._withdraw,
            lambda t: t.queue and t.supervision.agent,
        )
        self["/stop"] = Command(
            "Stop this turn", lambda t: client.stop_turn(t.id), _can("stop_turn")
        )
        self["/cancel"] = Command(
            "Stop the task and its processes",
            lambda t: client.cancel(t.id),
            lambda t: t.command and "cancel" in t.actions,
        )
        self["/help"] = Command("List these", self._help, lambda t: True)

    def _diff(self, task: TaskView) -> list[Styled]:
        changes = self._client.changes(task.id)
        lines = list(diffs.whole(self._client, task.id, changes))
        self._reviewed = changes.tree
        return [*lines, diffs.total(changes)]

    def _merge(self, task: TaskView) -> TaskView:
        return self._client.accept(task.id, merge=True, reviewed=self._reviewed)

    def _withdraw(self, task: TaskView) -> TaskView:
        if not task.queue:
            raise Problem("not_found", "No message is queued")
        return self._client.withdraw(task.id, task.queue[-1].id)

    def _help(self, task: TaskView) -> list[Styled]:
        entries = {name: command.help for name, command in self.items()} | {
            "/say TEXT": "Send a message while a request is open, or one that starts with a slash",
            "Alt-Enter": "Start a new line",
            "Ctrl-C": "Detach; the task goes on",
        }
        return [x for k, v in entries.items() for x in hang(paint(f"  {k:11}", "running"), v)]


def _can(action: str) -> Callable[[TaskView], bool]:
    return lambda task: action in task.actions


def _mergeable(task: TaskView) -> bool:
    return "accept" in task.actions and bool(task.workspace and task.workspace.branch)
