"""The end of a turn, and the end of a run: what each means for the task."""

import signal

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core.requests import Fault
from wakeful.core.task import Task, TurnEnd
from wakeful.core.text import duration
from wakeful.supervisor.batch import Work
from wakeful.supervisor.checkpoint import Checkpoint
from wakeful.supervisor.lifecycle import asks, failures, recovery, runs, schedule, turns, workspace


def turn_over(work: Work, end: TurnEnd, fault: Fault | None, unsent: bool = False) -> None:
    """The agent's own end of its turn."""
    turn = work.task.turn
    if turn is None:
        return
    if turn.stop_by and end != "finished":
        end, fault = "stopped", None
    # With no sign-in nothing was done, and some agents forget the prompt.
    unsent = unsent or bool(fault and fault.category == "sign_in" and not turn.acted)
    turns.close(work, end, unsent)
    turns.answers_missed(work)
    if work.task.stop_requested:
        runs.end(work, "stopped")
    elif fault:
        failures.fail(work, fault, safe_to_retry=fault.category in ("transient", "quota"))
    else:
        failures.working_again(work)
        _rest(work, end, work.run)


def _rest(work: Work, end: TurnEnd, run: Checkpoint) -> None:
    go_on, run.go_on = run.go_on, None
    if go_on == "continuing" and work.task.unfinished:
        turns.ask_to_continue(work)
    if go_on and work.task.queue and not work.task.pending:
        work.move_if_possible("proceed")
    elif go_on or end == "finished":
        turns.carry_on(work)
    else:
        work.move_if_possible("wait")


def run_ended(
    work: Work,
    cause: f.Cause,
    status: int | None = None,
    error: str | None = None,
    sure: bool = True,
) -> None:
    """Its processes are gone. Unless `sure`, input with no receipt may still have been written."""
    task, run = work.task, work.run
    assert task.run
    cause = run.cause or cause
    for fact in run.driver.close():
        assert isinstance(fact, f.Fact)
        work.emit(fact)
    for entry in run.outbox:
        if entry.request and sure:
            turns.undelivered(work, entry.request, withdrawn=entry.id <= run.withdrawn)
        elif entry.request:
            work.delivered(entry.request, "uncertain")
    asks.let_all_go(work, "process_gone")
    work.emit(f.RunEnded(cause, status))
    work.checkpoint = None

    unreceived = task.turn.message if task.turn and not task.turn.delivered else None
    if task.stop_requested or task.terminal or task.run.ending:
        turns.close(work, "stopped", unsent=bool(unreceived))
        if task.turn and not task.stop_requested:
            _rest(work, "stopped", run)
        return
    succeeded = cause == "exited" and status == 0
    fault = replace(_fault(task, cause, status, error), exit_status=status, stderr=run.last_words)
    if task.setting_up and cause in ("exited", "not_started", "keeper_lost"):
        workspace.setup_ended(work, None if succeeded else fault)
        return
    if task.plain and succeeded:
        turns.close(work, "finished")
        failures.working_again(work)
        work.move_if_possible("exit")
        return
    # An idle agent, or one that waits for a retry, has lost nothing.
    if not (task.turn or task.recovery or (task.state == "working" and not task.retry)):
        if cause in ("exited", "keeper_lost"):
            work.emit(f.Notice(fault.reason))
        if task.pending != work.task.pending:
            turns.carry_on(work)
        return
    # With no server to send the next message, the clock ran out on an agent that was idle.
    idled = cause == "time_limit" and task.finished and not (task.turn and task.turn.delivered)
    if task.state == "working" and (idled or (cause == "outside" and status is None)):
        unused = work.batch.now - max(run.active or run.began, task.since)
        work.emit(f.TimeExcused(max(unused.total_seconds(), 0)))
    if idled and run.active and run.active.timestamp() < schedule.time_limit(task) - 1:
        turns.close(work, "stopped", unsent=True)
        return
    turns.close(work, "interrupted" if cause == "outside" else "error", bool(unreceived) and sure)
    if unreceived and not sure:
        turns.offer_again(work, unreceived)
    if cause == "outside":
        recovery.interrupt(work)
        return
    nothing_sent = task.turn is None or (bool(unreceived) and sure)
    failures.fail(work, fault, safe_to_retry=task.plain or nothing_sent)


def _fault(task: Task, cause: f.Cause, status: int | None, error: str | None) -> Fault:
    who = "set-up command" if task.setting_up else "command" if task.plain else "agent"
    if cause == "time_limit":
        reason = f"It was stopped after working for {duration(task.spec.timeout or 0)}"
        return Fault("limit", "time_limit", "The time limit was reached", reason)
    if cause == "not_started":
        return Fault("crash", "not_started", f"The {who} could not be started", error or "")
    if cause == "keeper_lost":
        reason = f"The process that watched over the {who} was killed, so the {who} was ended too"
        return Fault("crash", "keeper_lost", f"The {who} was lost", reason)
    if status is not None and status < 0:
        how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
    else:
        how = f"exited with status {status}"
    headline = "The command failed" if task.plain else "The agent stopped unexpectedly"
    return Fault("crash", f"{who}_exited", headline, f"The {who} {how}")
