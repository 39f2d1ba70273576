"""Each task's stored state, and the checkpoint of its run."""

import functools
from typing import Any, Literal

import msgspec
from sqlalchemy import ClauseElement, bindparam, func, insert, select, update

from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.store.connection import Connection, assign, equal, starts_with
from wakeful.store.ids import resolve
from wakeful.store.schema import tasks

# Waits for a slot, holds one, or has a process or a timer without one. None: nothing to do.
Lane = Literal["ready", "slot", "live"] | None

decode = msgspec.json.Decoder(Task).decode
_c = tasks.c
_LISTED = ("state", "lane", "archived", "interrupted", "cost", "worked")
_INSERT = insert(tasks)
_LOAD = select(_c.data, _c.checkpoint, _c.lane).where(equal(_c.id))
_FIND = select(_c.id, _c.data).where(starts_with(_c.id)).order_by(_c.id).limit(2)
_IN_LANE = select(_c.id).where(equal(_c.lane))
_SLOTS = select(func.count()).where(equal(_c.lane))
_DEEPEST = select(func.max(_c.depth)).where(equal(_c.lane))
_NEXT = _IN_LANE.where(equal(_c.depth)).order_by(_c.number).limit(bindparam("most"))
_CHILDREN = select(_c.id).where(equal(_c.parent)).order_by(_c.number)
_KEYED = _CHILDREN.where(equal(_c.key))


def listed(task: Task, lane: Lane) -> dict[str, Any]:
    """The columns that repeat parts of the state, so that queries can use them."""
    cost = None if task.cost is None else str(task.cost)
    values = (task.state, lane, task.archived, task.interrupted is not None, cost, task.worked)
    return dict(zip(_LISTED, values, strict=True))


def add(db: Connection, task: Task, number: int, depth: int, key: str | None = None) -> None:
    db.run(
        _INSERT,
        number=number,
        id=task.id,
        parent=task.spec.parent,
        key=key,
        depth=depth,
        agent=task.spec.agent,
        created_at=task.created_at.timestamp(),
        data=msgspec.json.encode(task),
        checkpoint=None,
        **listed(task, None),
    )


def save(db: Connection, task: Task, checkpoint: bytes | None, **columns: Any) -> None:
    """Give only the columns that have changed: setting one rewrites its indexes."""
    data = msgspec.json.encode(task)
    db.run(_update(*columns), of_id=task.id, data=data, checkpoint=checkpoint, **columns)


@functools.cache
def _update(*columns: str) -> ClauseElement:
    return update(tasks).where(equal(_c.id)).values(assign("data", "checkpoint", *columns))


def load(db: Connection, task_id: str) -> tuple[Task, bytes | None, Lane]:
    row = db.one(_LOAD, of_id=task_id)
    if row is None:
        raise Problem("not_found", f"There is no task {task_id}")
    return decode(row[0]), row[1], row[2]


def exists(db: Connection, task_id: str) -> bool:
    return db.one(_LOAD, of_id=task_id) is not None


def find(db: Connection, prefix: str) -> Task:
    return decode(resolve(db, _FIND, prefix, "task")[1])


def active(db: Connection) -> list[str]:
    """Those with a process or a timer."""
    return [row[0] for lane in ("slot", "live") for row in db.run(_IN_LANE, of_lane=lane)]


def next_to_start(db: Connection, max_running: int) -> list[str]:
    """Sub-tasks go first, since their parents may be waiting on them; then the oldest."""
    depth = db.run(_DEEPEST, of_lane="ready")[0][0]
    if depth is None:
        return []
    free = max(max_running - db.run(_SLOTS, of_lane="slot")[0][0], 0)
    return [row[0] for row in db.run(_NEXT, of_lane="ready", of_depth=depth, most=free)]


def children(db: Connection, task_id: str) -> list[str]:
    return [row[0] for row in db.run(_CHILDREN, of_parent=task_id)]


def child_with_key(db: Connection, task_id: str, key: str) -> str | None:
    row = db.one(_KEYED, of_parent=task_id, of_key=key)
    return row[0] if row else None
