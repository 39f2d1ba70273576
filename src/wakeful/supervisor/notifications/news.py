"""When a task is news, and the little that a notification says about it."""

from wakeful.core import wording
from wakeful.core.task import Task
from wakeful.core.text import visible
from wakeful.core.value import Value


class Note(Value):
    title: str
    body: str
    tone: wording.Tone


def wants_a_person(task: Task) -> bool:
    if task.archived or task.stop_requested:
        return False
    if task.pending:
        return True
    if task.state == "needs_input":
        # These pauses are a person's own doing.
        expected = task.pause in ("stopped", "restored", "reopened") and not task.interrupted
        return not (expected or task.recovery or task.turn or task.requests)
    # A sub-task's result goes to its parent.
    ready = task.state == "review" or (task.state == "completed" and task.plain)
    return ready and task.spec.parent is None


def is_news(before: Task, task: Task) -> bool:
    if not wants_a_person(task):
        return False
    if task.generation != before.generation:
        return True
    if task.pending:
        return any(before.request(request.id) is None for request in task.pending)
    # Not a return to review from a request that the person has just settled.
    worked = before.state in ("queued", "working") or before.turn or task.turns != before.turns
    return bool(worked) and task.since != before.since


def note(task: Task, address: str) -> Note:
    """The title, the next action and a link: a notification leaves the machine."""
    indicator = wording.indicator(task)
    lines = (wording.next_action(task), f"{address.rstrip('/')}/tasks/{task.id}")
    title = f"{indicator.label}: {visible(task.title)}"
    return Note(title, "\n".join(filter(None, lines)), indicator.tone)
