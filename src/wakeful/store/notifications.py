"""The outbox of notifications. It holds no text: each is worded from its task when it is sent."""

from sqlalchemy import delete, insert, select, update

from wakeful.core.value import Value
from wakeful.store.connection import Connection, assign, equal
from wakeful.store.schema import notifications

_c = notifications.c
_ALL = select(notifications).order_by(_c.due)
_INSERT = insert(notifications)
_FORGET = delete(notifications).where(equal(_c.task))
_REMOVE = _FORGET.where(equal(_c.service, _c.revision))
_POSTPONE = (
    update(notifications)
    .where(equal(_c.task, _c.service, _c.revision))
    .values(assign("attempts", "due"))
)


class Entry(Value):
    task: str
    service: str
    """A digest of the service's URL, which holds secrets."""
    revision: int
    attempts: int
    due: float


def add(db: Connection, task_id: str, revision: int, services: set[str], due: float) -> None:
    """It takes the place of any older news of the task."""
    forget(db, task_id)
    for service in services:
        db.run(_INSERT, task=task_id, service=service, revision=revision, attempts=0, due=due)


def waiting(db: Connection) -> list[Entry]:
    return [Entry(*row) for row in db.run(_ALL)]


def postpone(db: Connection, entry: Entry, due: float) -> None:
    db.run(_POSTPONE, attempts=entry.attempts + 1, due=due, **_key(entry))


def remove(db: Connection, entry: Entry) -> None:
    db.run(_REMOVE, **_key(entry))


def forget(db: Connection, task_id: str) -> None:
    db.run(_FORGET, of_task=task_id)


def _key(entry: Entry) -> dict[str, object]:
    return {"of_task": entry.task, "of_service": entry.service, "of_revision": entry.revision}
