"""Pages of tasks, newest first, each read straight from an index."""

import functools
import heapq
import itertools
from typing import Any

from msgspec import Struct
from sqlalchemy import ClauseElement, bindparam, select

from wakeful.core.problems import Problem
from wakeful.core.states import State
from wakeful.core.task import Task
from wakeful.store import search
from wakeful.store.connection import Connection, Row, equal
from wakeful.store.schema import tasks
from wakeful.store.tasks import decode

NO_CURSOR = 2**62
_SEARCH_WORDS = 64
Choices = dict[str, tuple[Any, ...]]
"""The values that each column may have."""


class Filter(Struct):
    states: tuple[State, ...] = ()
    archived: bool | None = False
    parent: str | None = None
    interrupted: bool = False
    words: str | None = None


def page(db: Connection, wanted: Filter, before: int, limit: int) -> tuple[list[Task], int | None]:
    """Also gives the `before` of the following page."""
    choices: Choices = {
        "archived": (False, True) if wanted.archived is None else (wanted.archived,),
        "state": wanted.states or (("needs_input",) if wanted.interrupted else ()),
        "parent": (wanted.parent,) if wanted.parent else (),
        "interrupted": (True,) if wanted.interrupted else (),
    }
    choices = {name: tuple(set(values)) for name, values in choices.items() if values}
    if wanted.words and wanted.words.strip():
        rows = _found(db, wanted.words, choices, before, limit + 1)
    else:
        rows = _listed(db, choices, before, limit + 1)
    following = rows[limit - 1][0] if len(rows) > limit else None
    return [decode(data) for _, data in rows[:limit]], following


def _listed(db: Connection, choices: Choices, before: int, most: int) -> list[Row]:
    query, keys = _query(tuple(choices)), [f"of_{name}" for name in choices]
    # One query for each combination, since with `IN` the database would sort every match.
    runs = [
        db.run(query, before=before, most=most, **dict(zip(keys, values, strict=True)))
        for values in itertools.product(*choices.values())
    ]
    return list(itertools.islice(heapq.merge(*runs, reverse=True), most))


def _found(db: Connection, words: str, choices: Choices, before: int, most: int) -> list[Row]:
    terms = search.terms(db.postgres, words)
    if len(terms) > _SEARCH_WORDS:
        raise Problem("invalid_request", f"A search can have {_SEARCH_WORDS} words")
    if not terms:
        return []
    if len(choices["archived"]) > 1:  # Left in, it would make SQLite sort every match.
        choices = {name: values for name, values in choices.items() if name != "archived"}
    sizes = tuple((name, len(values)) for name, values in choices.items())
    given = {f"{name}_{n}": v for name, values in choices.items() for n, v in enumerate(values)}
    query = _search(db.postgres, len(terms), sizes)
    with db.transaction(write=False):
        if db.postgres:  # For a common word it would scan, and take each passage apart again.
            db.sql("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        return db.run(query, before=before, most=most, **terms, **given)


_NEWEST = (
    select(tasks.c.number, tasks.c.data)
    .where(tasks.c.number < bindparam("before"))
    .order_by(tasks.c.number.desc())
    .limit(bindparam("most"))
)


@functools.cache
def _query(names: tuple[str, ...]) -> ClauseElement:
    return _NEWEST.where(equal(*(tasks.c[name] for name in names)))


@functools.lru_cache(maxsize=64)
def _search(postgres: bool, terms: int, sizes: tuple[tuple[str, int], ...]) -> ClauseElement:
    filters = (
        tasks.c[name].in_([bindparam(f"{name}_{n}") for n in range(size)]) for name, size in sizes
    )
    return _NEWEST.where(search.matching(postgres, terms), *filters)
