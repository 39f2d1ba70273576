"""Budgets: a task's own, those that it shares with its parents, and the server's for the day."""

from collections.abc import Iterator
from decimal import Decimal

from wakeful.core import facts as f
from wakeful.core import ledger
from wakeful.core.ledger import usd
from wakeful.core.problems import Problem
from wakeful.core.requests import FailureRequest, Fault
from wakeful.store import ledger as store
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.lifecycle import failures, turns
from wakeful.supervisor.lifecycle.schedule import DAILY_BUDGET

_TASK_BUDGET = "budget_exhausted"


def lineage(work: Work) -> Iterator[Work]:
    """The task, its parent, and so on."""
    yield work
    while parent := work.task.spec.parent:
        work = work.batch.peek(parent)
        yield work


def holder(work: Work) -> Work | None:
    """The task whose budget this one spends."""
    return next((above for above in lineage(work) if above.task.budget is not None), None)


def daily_cap(batch: Batch) -> Decimal | None:
    configured = batch.config.daily_budget
    return None if configured is None else max(configured, batch.today.budget or ledger.ZERO)


def check_room(parent: Work, amount: Decimal) -> None:
    """A sub-task's budget is set aside from the one above it."""
    if (above := holder(parent)) and above.task.budget is not None:
        left = max(above.task.budget - ledger.committed(above.task), ledger.ZERO)
        if amount > left:
            detail = f"Only {usd(left)} is left in the budget of task {above.task.id}"
            raise Problem("over_budget", detail)


def enforce(work: Work) -> None:
    task = work.task
    if task.terminal or task.stop_requested or task.plain:
        return
    failure = _pending(work)
    spent = _spent(work)
    if failure and not (spent and spent[0].code == failure.code):
        work.settle(f.RequestSettled(failure.id, "resolved"))
        failure = None
        if not spent:
            resume(work)
    if spent and not failure and (work.task.turn or work.task.state == "working"):
        turns.stop(work, turns.WAKEFUL)
        failures.report(work, spent[0], ("raise", "cancel"), budget=spent[1])
        work.move_if_possible("wait")


def resume(work: Work) -> None:
    """There is room again. A turn that is still being stopped is continued once it has ended."""
    task = work.task
    if task.turn:
        work.run.go_on = "continuing"
    elif not task.interrupted:
        if task.unfinished:
            turns.ask_to_continue(work)
        turns.carry_on(work)


def raise_to(work: Work, failure: FailureRequest, budget: Decimal, by: str) -> None:
    batch = work.batch
    if failure.code == DAILY_BUDGET:
        _check_above(budget, batch.today.spent)
        batch.today.budget = budget
        store.save_day(batch.db, batch.today)
        batch.work_on_active()
        return
    above = holder(work)
    assert above and above.task.budget is not None
    _check_above(budget, max(ledger.committed(above.task), above.task.budget))
    if parent := above.task.spec.parent:
        more = budget - max(above.task.budget, above.task.cost or ledger.ZERO)
        check_room(batch.peek(parent), more)
    batch.work(above.task.id).emit(f.BudgetRaised(budget, by))


def tell_sharers(work: Work) -> None:
    """Have the sub-tasks that share this budget looked at, if it has just run out or recovered."""
    was = work.budget_spent
    work.budget_spent = ledger.exhausted(work.task)
    waiting = [work] if work.budget_spent != was else []
    while waiting:
        below = (work.batch.peek(subtask.id) for subtask in waiting.pop().task.subtasks)
        waiting += [work.batch.work(w.task.id) for w in below if w.task.budget is None]


def _check_above(budget: Decimal, floor: Decimal) -> None:
    if budget <= floor:
        raise Problem("invalid_response", f"The new budget must be more than {usd(floor)}")


def _pending(work: Work) -> FailureRequest | None:
    pending = (r for r in work.task.requests if isinstance(r, FailureRequest))
    return next((r for r in pending if r.budget is not None), None)


def _spent(work: Work) -> tuple[Fault, Decimal] | None:
    """The fault, and the amount that a new budget must be above."""
    above = holder(work)
    if above and above.task.budget is not None and ledger.exhausted(above.task):
        task, budget = above.task, above.task.budget
        whose = "its budget" if above is work else f"the budget that it shares with task {task.id},"
        reason = f"{usd(task.cost or ledger.ZERO)} has been spent of {whose} of {usd(budget)}"
        if reserved := ledger.reserved(task):
            reason += f", and {usd(reserved)} is set aside for sub-tasks"
        fault = Fault("limit", _TASK_BUDGET, "The budget is spent", reason)
        return fault, max(ledger.committed(task), budget)
    cap = daily_cap(work.batch)
    if cap is None or work.batch.today.spent < cap:
        return None
    today = work.batch.today
    reason = (
        f"All tasks together have spent {usd(today.spent)} today, of a daily budget of {usd(cap)}. "
        "Raise it for today, or the work goes on at midnight"
    )
    return Fault("limit", DAILY_BUDGET, "The daily budget is spent", reason), today.spent
