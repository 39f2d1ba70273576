"""Trace and span ids. Each follows from the record, so every server arrives at the same one."""

import hashlib

from wakeful.core.task import Task


def of_trace(root: Task) -> int:
    """A task and all of its sub-tasks share a trace."""
    return _digest(f"{root.id} {root.created_at.timestamp()}", 16)


def of_span(task_id: str, key: str | int) -> int:
    return _digest(f"{task_id} {key}", 8)


def of_turn(task_id: str, number: int) -> int:
    return of_span(task_id, f"turn {number}")


def of_call(subtask_id: str) -> int:
    """The parent's span for its request to a sub-task."""
    return of_span(subtask_id, "call")


def _digest(text: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())
