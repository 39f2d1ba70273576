"""Cancellation: acknowledged at once, and complete only when nothing of the task is left."""

from wakeful.core import facts as f
from wakeful.store import tasks
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import asks, runs, turns

# How long the agent has to obey the protocol's own cancel, before the keeper's signals.
_GRACE_SECONDS = 2.0


def request(work: Work, by: str) -> None:
    task = work.task
    if not task.terminal and not task.stop_requested:
        work.emit(f.StopRequested(by))
        polite = task.turn is not None and not task.plain
        if work.checkpoint:
            runs.withdraw_inputs(work)
        if polite:
            runs.send(work, runs.agent(work).cancel())
        asks.void(work, task.requests, "stopped")
        asks.let_all_go(work, "stopped")
        runs.end(work, "stopped", _GRACE_SECONDS if polite else 0)
    for child in tasks.children(work.batch.db, task.id):
        request(work.batch.work(child), by)


def confirm(work: Work) -> None:
    task = work.task
    if task.run is None and not task.subtasks:
        for message in task.queue:  # Or a reopened task would begin with what was called off.
            work.emit(f.MessageWithdrawn(message.id, turns.WAKEFUL))
        work.move("stop")
