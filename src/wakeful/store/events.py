"""Events, stored in chunks: a burst costs one row, and is read back without being parsed."""

from collections.abc import Iterator

import msgspec
from sqlalchemy import bindparam, func, insert, select

from wakeful.core import limits
from wakeful.core.events import Event, decode_events, encoder
from wakeful.core.value import Value
from wakeful.store.connection import Connection, equal
from wakeful.store.schema import cursors, events

_CHUNK_EVENTS = 256
_CHUNK_BYTES = 256 * 1024
_c = events.c
_INSERT = insert(events)
_OF_TASK = select(_c.first, _c.last, _c.data).where(equal(_c.task)).limit(bindparam("most"))
_AFTER = _OF_TASK.where(_c.last > bindparam("revision")).order_by(_c.last)
_BEFORE = _OF_TASK.where(_c.last < bindparam("revision")).order_by(_c.last.desc())
_HIGHEST = (select(func.max(_c.number)), select(func.max(cursors.c.number)))
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Chunk(Value):
    first: int
    last: int
    data: bytes
    """A JSON array."""

    def within(self, first: int, last: int) -> "Chunk":
        first, last = max(first, self.first), min(last, self.last)
        if (first, last) == (self.first, self.last):
            return self
        kept = _split(self.data)[first - self.first : last - self.first + 1]
        return Chunk(first, last, encoder.encode(kept))


def chunked(batch: list[Event]) -> Iterator[Chunk]:
    for start in range(0, len(batch), _CHUNK_EVENTS):
        yield from _sized(batch[start : start + _CHUNK_EVENTS])


def _sized(batch: list[Event]) -> Iterator[Chunk]:
    data = encoder.encode(batch)
    if len(data) <= _CHUNK_BYTES or len(batch) == 1:
        yield Chunk(batch[0].revision, batch[-1].revision, data)
    else:
        yield from _sized(batch[: len(batch) // 2])
        yield from _sized(batch[len(batch) // 2 :])


def joined(chunks: list[Chunk]) -> bytes:
    """Neighbouring chunks as one JSON array."""
    if len(chunks) == 1:
        return chunks[0].data
    return b"[%b]" % b",".join(memoryview(chunk.data)[1:-1] for chunk in chunks)


def add(db: Connection, number: int, task_id: str, chunk: Chunk) -> None:
    db.run(
        _INSERT, number=number, task=task_id, first=chunk.first, last=chunk.last, data=chunk.data
    )


def highest_number(db: Connection) -> int:
    """Numbers are never used again, even after a deletion, since followers count by them."""
    return max(int(db.run(statement)[0][0] or 0) for statement in _HIGHEST)


def after(db: Connection, task_id: str, revision: int, limit: int) -> list[Chunk]:
    """Up to `limit` events, or fewer if they are large."""
    last, found, size = revision + limit, [], 0
    for chunk in _walk(db, task_id, revision, forward=True):
        found.append(chunk.within(revision + 1, last))
        size += len(chunk.data)
        if chunk.last >= last or size >= limits.PAGE_BYTES:
            break
    return found


def before(db: Connection, task_id: str, revision: int, limit: int) -> list[Chunk]:
    """The last events before a revision, in rising order."""
    found = [c.within(revision - limit, revision - 1) for c in _holding(db, task_id, revision)]
    count, size = sum(chunk.last - chunk.first + 1 for chunk in found), 0
    for chunk in _walk(db, task_id, revision, forward=False):
        if count >= limit or size >= limits.PAGE_BYTES:
            break
        found.append(chunk.within(chunk.last - (limit - count) + 1, chunk.last))
        count += chunk.last - chunk.first + 1
        size += len(chunk.data)
    return found[::-1]


def one(db: Connection, task_id: str, revision: int) -> Event:
    return decode_events(after(db, task_id, revision - 1, 1)[0].data)[0]


def replay(db: Connection, task_id: str, revision: int = 0) -> Iterator[Event]:
    """Every event after a revision, a few chunks in memory at a time."""
    for chunk in _walk(db, task_id, revision, forward=True):
        yield from decode_events(chunk.within(revision + 1, chunk.last).data)


def backwards(db: Connection, task_id: str, last: int) -> Iterator[Event]:
    """From the task's `last` revision down."""
    for chunk in _walk(db, task_id, last + 1, forward=False):
        yield from reversed(decode_events(chunk.data))


def _holding(db: Connection, task_id: str, revision: int) -> list[Chunk]:
    """The chunk that holds both this revision and the one before, if any does."""
    rows = db.run(_AFTER, of_task=task_id, revision=revision - 1, most=1)
    return [Chunk(*row) for row in rows if row[0] < revision]


def _walk(db: Connection, task_id: str, revision: int, forward: bool) -> Iterator[Chunk]:
    most = 2
    while True:
        rows = db.run(_AFTER if forward else _BEFORE, of_task=task_id, revision=revision, most=most)
        yield from (Chunk(*row) for row in rows)
        if len(rows) < most:
            return
        revision = rows[-1][1]
        most = min(most * 4, 128) if sum(len(row[2]) for row in rows) < _CHUNK_BYTES else most
