"""Following the whole record in the order that it was written, from a stored place."""

from sqlalchemy import bindparam, delete, insert, select

from wakeful.store.connection import Connection, equal
from wakeful.store.events import Chunk
from wakeful.store.schema import cursors, events

_c = events.c
_SINCE = (
    select(_c.number, _c.task, _c.first, _c.last, _c.data)
    .where(_c.number > bindparam("after"))
    .order_by(_c.number)
    .limit(bindparam("most"))
)
_PLACE = select(cursors.c.number).where(equal(cursors.c.name))
_DROP = delete(cursors).where(equal(cursors.c.name))
_ADD = insert(cursors)


def since(db: Connection, number: int, most: int) -> list[tuple[int, str, Chunk]]:
    """Chunks with their numbers and tasks."""
    return [(row[0], row[1], Chunk(*row[2:])) for row in db.run(_SINCE, after=number, most=most)]


def place(db: Connection, follower: str) -> int | None:
    row = db.one(_PLACE, of_name=follower)
    return row[0] if row else None


def move(db: Connection, follower: str, number: int) -> None:
    db.run(_DROP, of_name=follower)
    db.run(_ADD, name=follower, number=number)
