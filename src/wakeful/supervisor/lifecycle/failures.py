"""What follows a fault: an automatic retry, or a failure that a person decides."""

from datetime import timedelta
from decimal import Decimal

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core.requests import Attempt, Decision, FailureRequest, Fault
from wakeful.core.task import Retry
from wakeful.core.text import one_line
from wakeful.supervisor.agents import profile_of
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import asks, runs, turns

CANNOT_RESTORE = "cannot_restore"
_LONGEST_PAUSE = 300
_ATTEMPTS_LISTED = 30
_LABELS: dict[Decision, str] = {
    "retry": "Retry",
    "fresh": "Start afresh",
    "skip": "Skip",
    "raise": "Raise the budget",
    "hand_over": "Hand it to the agent",
    "cancel": "Cancel the run",
}


def fail(work: Work, fault: Fault, safe_to_retry: bool) -> None:
    """The work has stopped, and any turn has been closed."""
    task = work.task
    waited = task.retried.delay if task.tried and task.retried else 0
    attempt = Attempt(len(task.tried) + 1, work.at, waited, one_line(fault.reason, 300))
    retry = _retry(work, fault, attempt.number) if safe_to_retry else None
    work.emit(f.AttemptFailed(attempt, retry))
    if retry:
        turns.ask_to_continue(work)
        return
    runs.end(work, "finished")
    if task.recovery:
        work.emit(f.RecoveryEnded(task.recovery.generation, succeeded=False))
    else:
        asks.void(work, task.pending, "ended")
        work.move_if_possible("wait" if task.state == "review" else "fail")
    fresh: tuple[Decision, ...] = ("fresh",) if fault.code == "restore_failed" else ()
    report(work, _with_advice(work, fault), ("retry", *fresh, "cancel"), work.task.tried)


def _retry(work: Work, fault: Fault, number: int) -> Retry | None:
    task, now = work.task, work.batch.now
    if task.state != "working" or task.pending or number >= task.spec.attempts:
        return None
    if fault.category in ("sign_in", "limit") or fault.code in ("unknown_mode", "unknown_model"):
        return None
    if fault.category != "quota":
        delay = min(4 ** (number - 1), _LONGEST_PAUSE)
        return Retry(now + timedelta(seconds=delay), delay, fault)
    waited_before = task.tried and task.retried and task.retried.fault.category == "quota"
    if fault.resets_at is None or waited_before:
        return None
    at = max(fault.resets_at, now) + timedelta(seconds=1)
    return Retry(at, round((at - now).total_seconds()), fault)


def _with_advice(work: Work, fault: Fault) -> Fault:
    profile = profile_of(work.task, work.batch.config)
    if fault.category != "sign_in" or profile is None:
        return fault
    return replace(fault, reason=f"{fault.reason.rstrip('.')}. {profile.sign_in}, then retry.")


def report(
    work: Work,
    fault: Fault,
    actions: tuple[Decision, ...],
    tried: tuple[Attempt, ...] = (),
    labels: dict[Decision, str] | None = None,
    step: bool = False,
    budget: Decimal | None = None,
) -> FailureRequest:
    """Open a failure. One that follows a retry is the next round of the same series."""
    request_id, round_number = asks.request_id(), 1
    series = request_id
    for earlier in _retrying(work):
        work.settle(f.RequestSettled(earlier.id, "expired", expiry="superseded"))
        series, round_number = earlier.series, earlier.round + 1
        counted = earlier.tried[-1].number if earlier.tried else 0
        renumbered = (replace(a, number=counted + n) for n, a in enumerate(tried, 1))
        tried = (*earlier.tried, *renumbered)[-_ATTEMPTS_LISTED:]
    request = FailureRequest(
        id=request_id,
        task=work.task.id,
        turn=work.task.turns,
        created_at=work.at,
        headline=fault.headline,
        category=fault.category,
        code=fault.code,
        reason=fault.reason,
        actions=actions,
        labels={action: (_LABELS | (labels or {}))[action] for action in actions},
        series=series,
        round=round_number,
        step=step,
        tried=tried,
        exit_status=fault.exit_status,
        stderr=fault.stderr,
        budget=budget,
    )
    work.open(request)
    return request


def offer_fresh_start(work: Work) -> None:
    if work.task.plain:
        headline, label = "The command was interrupted", "Run again"
        reason = "It cannot be picked up where it stopped, and part of its work may have been done"
    else:
        headline, label = "The agent cannot restore its conversation", "Start afresh"
        reason = "A new conversation can begin from the task's prompt. Its files stay as they are"
    fault = Fault("unknown", CANNOT_RESTORE, headline, reason)
    report(work, fault, ("retry", "cancel"), labels={"retry": label})


def working_again(work: Work, steps_too: bool = True) -> None:
    """A retry has worked."""
    for request in _retrying(work):
        if steps_too or not request.step:
            work.settle(f.RequestSettled(request.id, "resolved"))


def _retrying(work: Work) -> list[FailureRequest]:
    requests = work.task.requests
    return [r for r in requests if isinstance(r, FailureRequest) and r.state == "retrying"]
