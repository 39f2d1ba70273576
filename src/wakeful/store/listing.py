"""Pages of tasks, newest first, each read straight from an index."""

import functools
import heapq
import itertools
from typing import Any

from msgspec import Struct
from sqlalchemy import ClauseElement, bindparam, select

from wakeful.core.states import State
from wakeful.core.task import Task
from wakeful.store.connection import Connection, equal
from wakeful.store.schema import tasks
from wakeful.store.tasks import decode

NO_CURSOR = 2**62


class Filter(Struct):
    states: tuple[State, ...] = ()
    archived: bool | None = False
    parent: str | None = None
    interrupted: bool = False
    words: str | None = None


def page(db: Connection, wanted: Filter, before: int, limit: int) -> tuple[list[Task], int | None]:
    """Also gives the `before` of the following page."""
    choices: dict[str, tuple[Any, ...]] = {
        "archived": (False, True) if wanted.archived is None else (wanted.archived,),
        "state": wanted.states or (("needs_input",) if wanted.interrupted else ()),
        "parent": (wanted.parent,) if wanted.parent else (),
        "interrupted": (True,) if wanted.interrupted else (),
    }
    names = tuple(name for name, values in choices.items() if values)
    keys = [f"of_{name}" for name in names]
    # One query for each combination, since with `IN` the database would sort every match.
    runs = [
        db.run(_query(names), before=before, most=limit + 1, **dict(zip(keys, values, strict=True)))
        for values in itertools.product(*(set(choices[name]) for name in names))
    ]
    rows = list(itertools.islice(heapq.merge(*runs, reverse=True), limit + 1))
    following = rows[limit - 1][0] if len(rows) > limit else None
    return [decode(data) for _, data in rows[:limit]], following


@functools.cache
def _query(names: tuple[str, ...]) -> ClauseElement:
    return (
        select(tasks.c.number, tasks.c.data)
        .where(equal(*(tasks.c[name] for name in names)), tasks.c.number < bindparam("before"))
        .order_by(tasks.c.number.desc())
        .limit(bindparam("most"))
    )
