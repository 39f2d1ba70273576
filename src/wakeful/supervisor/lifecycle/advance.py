"""Taking whatever step is due, for every task that a transaction has touched."""

from wakeful.core import facts as f
from wakeful.core.requests import Fault
from wakeful.core.text import duration
from wakeful.drivers.signals import Dropped
from wakeful.store import tasks
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle import (
    asks,
    budgets,
    failures,
    outputs,
    runs,
    schedule,
    stopping,
    subtasks,
    turns,
    workspace,
)


def settle(batch: Batch) -> None:
    """Advance and store tasks, and start queued ones, until nothing more follows."""
    while batch.unsettled or batch.lanes_changed:
        advanced: dict[str, Work] = {}
        while batch.unsettled:
            task_id = next(iter(batch.unsettled))
            advanced[task_id] = work = batch.unsettled.pop(task_id)
            _advance(work)
        for work in advanced.values():
            work.store(schedule.lane(work))
        if batch.lanes_changed:
            batch.lanes_changed = False
            for task_id in tasks.next_to_start(batch.db, batch.config.max_running):
                batch.work(task_id).move("start")


def _advance(work: Work) -> None:
    if not work.task.terminal and not work.task.stop_requested:
        _mind_the_clock(work)
        budgets.enforce(work)
        outputs.mind_requests(work)
        _get_to_work(work)
        if work.checkpoint and work.checkpoint.waits:
            subtasks.answer_waits(work)
    if work.task.stop_requested:
        stopping.confirm(work)
    if work.task.terminal:
        runs.end(work, "finished")
    subtasks.tell_parent(work)
    budgets.tell_sharers(work)


def _mind_the_clock(work: Work) -> None:
    now = work.batch.now
    if pending := work.task.pending:
        asks.expire_due(work)
        if work.task.turn is None and work.task.pending != pending:
            turns.carry_on(work)
    overdue = [ref for ref, moment in schedule.impatient(work).items() if moment <= now]
    outputs.take(work, [*map(Dropped, overdue)])
    if work.task.retry and work.task.retry.at <= now:
        work.emit(f.RetryBegan())
    if (deadline := schedule.stop_deadline(work.task)) and deadline <= now:
        runs.end(work, "stopped")
    if (deadline := schedule.start_deadline(work)) and deadline <= now:
        reason = f"It was not ready after {duration(work.batch.config.start_timeout)}"
        stderr = work.run.last_words
        fault = Fault("crash", "start_timeout", "The agent did not start", reason, stderr=stderr)
        outputs.start_failed(work, fault)
    if (deadline := schedule.park_time(work)) and deadline <= now:
        runs.end(work, "parked")


def _get_to_work(work: Work) -> None:
    task = work.task
    if task.turn or task.terminal:
        return
    if task.recovery is None and (task.state != "working" or task.retry):
        if task.interrupted and not task.restorable and not asks.pending_failure(work):
            _offer_fresh_start(work)
        return
    if task.recovery is None and not task.plain and not task.queue:
        # The message that set it to work has been withdrawn.
        asks.void(work, task.requests, "ended")
        work.move("finish" if task.finished else "wait")
    elif task.run:
        if task.run.ready and not task.run.ending and task.state == "working":
            turns.begin(work)
    elif not task.plain and not task.restorable:
        _offer_fresh_start(work)
    elif workspace.ready(work):
        runs.begin(work)


def _offer_fresh_start(work: Work) -> None:
    if work.task.state == "queued":
        return
    if recovery := work.task.recovery:
        work.emit(f.RecoveryEnded(recovery.generation, succeeded=False))
    failures.offer_fresh_start(work)
    work.move_if_possible("wait")
