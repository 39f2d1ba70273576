"""What the rest of the server is told, once a transaction is durable."""

from datetime import datetime

from msgspec import Struct

from wakeful.core.task import Task
from wakeful.core.value import Value
from wakeful.store.events import Chunk
from wakeful.supervisor.batch import Work
from wakeful.supervisor.checkpoint import Input
from wakeful.supervisor.lifecycle import schedule


class Orders(Value):
    """All that a run's keeper should have been told by now. Repeating any of it is harmless."""

    run: str
    boot: str
    offset: int
    outbox: tuple[Input, ...]
    withdrawn: int
    grace: float | None
    deadline: float


class Change(Struct):
    task: Task
    before: Task
    chunks: list[Chunk]
    orders: Orders | None
    due: datetime | None


class Commit(Struct):
    changes: list[Change]
    removed: list[str]


def change_of(work: Work) -> Change:
    task, run, orders = work.task, work.checkpoint, None
    if task.run and run:
        deadline = schedule.time_limit(task)
        orders = Orders(
            task.run.id, run.boot, run.offset, run.outbox, run.withdrawn, run.grace, deadline
        )
    return Change(task, work.before, work.chunks, orders, schedule.due(work))
