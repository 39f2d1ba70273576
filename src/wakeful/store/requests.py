"""Every request as it stands now, by its id."""

import functools

import msgspec
from sqlalchemy import ClauseElement, bindparam, false, insert, select, update

from wakeful.core import limits
from wakeful.core.requests import Request
from wakeful.store.connection import Connection, assign, equal, starts_with
from wakeful.store.ids import resolve
from wakeful.store.schema import requests, tasks

_decode = msgspec.json.Decoder(Request).decode
_c = requests.c
_INSERT = insert(requests)
FIND = select(_c.id, _c.data).where(starts_with(_c.id)).order_by(_c.id).limit(2)
SAVE = update(requests).where(equal(_c.id)).values(assign("state", "data"))


def add(db: Connection, number: int, request: Request) -> None:
    data = msgspec.json.encode(request)
    db.run(_INSERT, id=request.id, number=number, task=request.task, state=request.state, data=data)


def save(db: Connection, request: Request) -> None:
    db.run(SAVE, of_id=request.id, state=request.state, data=msgspec.json.encode(request))


def find(db: Connection, prefix: str) -> Request:
    request: Request = _decode(resolve(db, FIND, prefix, "request")[1])
    return request


def page(
    db: Connection, state: str, task_id: str | None, after: int, limit: int
) -> tuple[list[Request], int | None]:
    """Oldest first. `state` may also be "settled" or "any". Also gives the next page's `after`."""
    rows = db.run(_query(state, task_id is not None), of_task=task_id, after=after, most=limit + 1)
    found: list[Request] = []
    size = 0
    for _, data in rows[:limit]:
        found.append(_decode(data))
        if (size := size + len(data)) >= limits.PAGE_BYTES:
            break
    return found, rows[len(found) - 1][0] if len(rows) > len(found) else None


@functools.cache
def _query(state: str, of_task: bool) -> ClauseElement:
    query = select(_c.number, _c.data).where(_c.number > bindparam("after"))
    if state != "any":
        query = query.where(_c.state != "pending" if state == "settled" else _c.state == state)
    if of_task:
        query = query.where(equal(_c.task))
    elif state == "pending":
        archived = select(tasks.c.archived).where(tasks.c.id == _c.task).scalar_subquery()
        query = query.where(archived == false())
    return query.order_by(_c.number).limit(bindparam("most"))
