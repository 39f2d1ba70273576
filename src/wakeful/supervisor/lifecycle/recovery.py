"""Interruption, and going back to work after one or after any other pause."""

from wakeful.core import facts as f
from wakeful.core.requests import FailureRequest, QuestionRequest
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import asks, failures, turns

_AFRESH = (
    "An earlier attempt at this task was lost, and part of it may have been done. Check before "
    "you repeat a step.\n\n"
)


def interrupt(work: Work) -> None:
    """The marker starts nothing and replays nothing."""
    if not work.task.archived:
        work.emit(f.Interrupted(work.task.generation + 1))
    work.move_if_possible("wait")


def request(work: Work, proceed: bool, by: str) -> None:
    unarchive(work, by)
    work.emit(f.RecoveryRequested(work.task.generation, proceed, by))


def agent_is_back(work: Work) -> None:
    task = work.task
    if task.interrupted is None or task.run is None:
        return
    work.emit(f.RecoveryEnded(task.run.generation, succeeded=True))
    if work.task.interrupted is None:
        failures.working_again(work, steps_too=False)
        if task.recovery and task.recovery.proceed and not work.task.pending:
            work.move_if_possible("proceed")


def go_on(work: Work, by: str) -> None:
    """A person wants the work to go on, and no turn is open."""
    task = work.task
    unarchive(work, by)
    # A newer turn supersedes what the last one left unanswered.
    asks.void(work, [r for r in task.pending if isinstance(r, QuestionRequest)], "superseded")
    if work.task.pending:
        return
    if task.interrupted and task.state == "needs_input":
        request(work, proceed=True, by=by)
    else:
        work.move_if_possible("proceed")


def retry(work: Work, failure: FailureRequest, fresh: bool, proceed: bool, by: str) -> None:
    """Act on a failure that a person has just set to retrying."""
    if fresh or failure.code == failures.CANNOT_RESTORE:
        _start_afresh(work)
        proceed = True
    unarchive(work, by)
    if work.task.state == "failed":
        turns.ask_to_continue(work)
        work.move("retry", by)
    elif work.task.interrupted and not proceed:
        request(work, proceed=False, by=by)
    else:
        turns.ask_to_continue(work)
        go_on(work, by)


def _start_afresh(work: Work) -> None:
    if work.task.plain:
        return
    work.emit(f.SessionDropped())
    for message in work.task.queue:
        queued = turns.text_of(work, message.revision)
        if queued.by == turns.WAKEFUL:
            work.emit(f.MessageWithdrawn(message.id, turns.WAKEFUL))
    turns.queue_first(work, _AFRESH + turns.first_prompt(work))


def unarchive(work: Work, by: str) -> None:
    if work.task.archived:
        work.emit(f.Archived(False, by))
