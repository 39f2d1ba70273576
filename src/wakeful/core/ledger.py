"""Sums over a task's cost and budget, in exact decimals."""

from decimal import Decimal

from wakeful.core import limits
from wakeful.core.problems import Problem
from wakeful.core.task import Task

ZERO = Decimal(0)
_FINEST = Decimal("1e-12")


def amount(value: Decimal, name: str) -> Decimal:
    """Check an amount from outside. Twelve places keep every sum within Decimal's precision."""
    if not value.is_finite() or not 0 <= value <= limits.USD:
        raise Problem("invalid_request", f"{name} must be between 0 and {limits.USD:,} USD")
    return Decimal(f"{value.quantize(_FINEST).normalize():f}")


def reserved(task: Task) -> Decimal:
    """What the task's sub-tasks have set aside and not yet spent."""
    return sum((subtask.reserved for subtask in task.subtasks), ZERO)


def reservation(task: Task) -> Decimal:
    """What the task sets aside from the budget above it."""
    if task.terminal:
        return ZERO
    if task.budget is None:
        return reserved(task)
    return max(task.budget - (task.cost or ZERO), ZERO)


def committed(task: Task) -> Decimal:
    return (task.cost or ZERO) + reserved(task)


def exhausted(task: Task) -> bool:
    """Reserving all that is left is allowed; spending it, or eating into a reservation, is not."""
    if task.budget is None:
        return False
    return (task.cost or ZERO) >= task.budget or committed(task) > task.budget


def usd(value: Decimal) -> str:
    """Cents, or up to four places for an amount that cents would misstate."""
    places = 4 if abs(value) < 1 and round(value, 4) != round(value, 2) else 2
    return f"{'-' if value < 0 else ''}${abs(value):,.{places}f}"
