"""What a person can do to a task, besides responding to its requests.

Each returns a note for the person, if there is anything to add to the task's new state.
"""

from wakeful.core import facts as f
from wakeful.core import limits, views, wording
from wakeful.core.problems import Problem
from wakeful.core.requests import Response
from wakeful.core.task import Message
from wakeful.core.text import one_line
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import (
    asks,
    decisions,
    endings,
    recovery,
    stopping,
    subtasks,
    turns,
)

_NEEDS: dict[views.Action, str] = {
    "start": "Only a task that was made with `start: false` waits to be started",
    "message": "A plain command takes no messages, and a task that has ended must first be "
    "reopened or retried",
    "resume": "Only an interrupted task can be resumed",
    "continue": "Only a paused or interrupted task with nothing pending can be continued",
    "stop_turn": "It has no turn to stop",
    "abandon": "Only a stopping task whose processes are out of reach can be abandoned",
    "accept": "Only a task that is ready for review can be accepted",
    "reopen": "Only a completed or canceled task can be reopened; a failed one is retried",
    "archive": "A task that is at work cannot be archived; cancel it or let it finish",
    "unarchive": "It is not archived",
}


def require(work: Work, action: views.Action) -> None:
    task = work.task
    if action not in views.actions(task):
        state = "Stopping…" if task.stop_requested else wording.STATES[task.state].label
        detail = f"Task {task.id} is “{state}”. {_NEEDS[action]}"
        raise Problem("wrong_state", detail, state=task.state)


def start(work: Work, by: str) -> None:
    require(work, "start")
    recovery.unarchive(work, by)
    work.emit(f.Released(by))


def message(work: Work, text: str, by: str) -> Message:
    require(work, "message")
    if not text.strip():
        raise Problem("invalid_request", "The message is empty")
    queued, task = turns.queue(work, text, by), work.task
    if task.turn and task.turn.stop_by:
        work.run.go_on = work.run.go_on or "with_the_queue"
    elif task.turn is None and task.state in ("needs_input", "review"):
        failure = asks.pending_failure(work)
        if failure and task.interrupted and task.restorable and "retry" in failure.actions:
            decisions.failure(work, failure, Response(decision="retry"), by, proceed=True)
        else:
            recovery.go_on(work, by)
    return queued


def withdraw(work: Work, message_id: str, by: str) -> None:
    found = [queued for queued in work.task.queue if queued.id.startswith(message_id)]
    if len(found) > 1:
        raise Problem("ambiguous_id", f"More than one message starts with {message_id!r}")
    if not found:
        detail = f"No message {message_id[:40]!r} is waiting; it may have been sent already"
        raise Problem("not_found", detail)
    work.emit(f.MessageWithdrawn(found[0].id, by))


def resume(work: Work, proceed: bool, by: str) -> str | None:
    task, failure = work.task, asks.pending_failure(work)
    if task.recovery and (task.recovery.proceed or not proceed):
        return "It is already being resumed"
    if task.interrupted and failure and not task.restorable:
        return f"{failure.headline}. {wording.next_action(task)}"
    if not task.recovery:
        require(work, "continue" if proceed else "resume")
    if failure and "retry" in failure.actions:
        decisions.failure(work, failure, Response(decision="retry"), by, proceed)
        return None
    # With a question pending, its answer is what continues the work.
    if proceed and not task.pending:
        turns.ask_to_continue(work)
        recovery.go_on(work, by)
    else:
        recovery.request(work, proceed, by)
    return None


def stop_turn(work: Work, by: str) -> None:
    require(work, "stop_turn")
    turns.stop(work, by)


def cancel(work: Work, by: str) -> str | None:
    task = work.task
    if task.terminal:
        return (
            f"The task had already ended as “{wording.STATES[task.state].label}”; nothing changed"
        )
    stopping.request(work, by)
    return None


def abandon(work: Work, by: str) -> None:
    require(work, "abandon")
    work.emit(f.Notice(f"Abandoned by {by}. Its processes are not confirmed gone", "warning"))
    work.run.cause = None
    endings.run_ended(work, "abandoned", sure=False)


def check_acceptable(work: Work) -> None:
    require(work, "accept")
    _refuse_if_subtask_busy(work, "accepted")


def accept(work: Work, by: str) -> None:
    check_acceptable(work)
    work.move("accept", by)


def reopen(work: Work, by: str) -> None:
    require(work, "reopen")
    recovery.unarchive(work, by)
    work.move("reopen", by)


def archive(work: Work, by: str) -> str | None:
    if work.task.archived:
        return "It was already archived"
    require(work, "archive")
    _refuse_if_subtask_busy(work, "archived")
    work.emit(f.Archived(True, by))
    return None


def unarchive(work: Work, by: str) -> None:
    require(work, "unarchive")
    recovery.unarchive(work, by)


def rename(work: Work, title: str, by: str) -> None:
    if not (title := one_line(title, limits.TITLE_CHARS)):
        raise Problem("invalid_request", "The title is empty")
    work.emit(f.Retitled(title, by))


def _refuse_if_subtask_busy(work: Work, verb: str) -> None:
    if busy := subtasks.busy(work):
        detail = f"It cannot be {verb} while its sub-task {busy} is unfinished; cancel that first"
        raise Problem("wrong_state", detail, subtask=busy)
