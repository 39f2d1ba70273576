"""Deleting a task's rows, and giving their space back."""

from sqlalchemy import bindparam, delete, func, select, true

from wakeful.store import events, following, search
from wakeful.store.connection import Connection, equal
from wakeful.store.schema import artifacts, metadata, requests, tasks
from wakeful.store.schema import events as chunks

_DELETES = [
    *(
        delete(table).where(equal(table.c.task))
        for table in metadata.tables.values()
        if "task" in table.c
    ),
    delete(tasks).where(tasks.c.id == bindparam("of_task")),
]
_SIZES = [
    select(func.sum(func.length(content))).where(owner == bindparam("of_task"))
    for owner, content in (
        (tasks.c.id, tasks.c.data),
        (chunks.c.task, chunks.c.data),
        (requests.c.task, requests.c.data),
        (artifacts.c.task, artifacts.c.content),
    )
]
_ARCHIVED = (
    select(tasks.c.id)
    .where(tasks.c.archived == true(), tasks.c.created_at <= bindparam("before"))
    .order_by(tasks.c.number)
)
# A step holds the write lock, and on a full disk its pages must fit in the reserve.
_STEP_PAGES = 128
_UNRECLAIMED = "unreclaimed"


def archived(db: Connection, made_before: float) -> list[str]:
    """Oldest first, so a parent comes before its sub-tasks."""
    return [row[0] for row in db.run(_ARCHIVED, before=made_before)]


def size(db: Connection, task_id: str) -> int:
    return sum(int(db.run(statement, of_task=task_id)[0][0] or 0) for statement in _SIZES)


def remove(db: Connection, task_id: str) -> None:
    following.move(db, "removal", events.highest_number(db))  # So that no number is used again.
    following.move(db, _UNRECLAIMED, 1)
    search.forget(db, task_id)
    for statement in _DELETES:
        db.run(statement, of_task=task_id)


def unreclaimed(db: Connection) -> bool:
    return bool(following.place(db, _UNRECLAIMED))


def reclaimed(db: Connection) -> None:
    following.move(db, _UNRECLAIMED, 0)


def merge_index(db: Connection) -> bool:
    """SQLite's search index keeps deleted words until it is merged. True if there is more to do."""
    before = db.raw.total_changes
    db.sql(f"INSERT INTO passage_words (passage_words, rank) VALUES ('merge', -{_STEP_PAGES})")
    return bool(db.raw.total_changes - before > 1)


def drop_free_pages(db: Connection) -> bool:
    """Shorten SQLite's file. True if there is more to do."""
    free = db.sql("PRAGMA freelist_count")[0][0]
    # The driver steps a statement without columns only once, which frees one page.
    for _ in range(min(free, _STEP_PAGES)):
        db.sql("PRAGMA incremental_vacuum(1)")
    return bool(0 < db.sql("PRAGMA freelist_count")[0][0] < free)


def drop_old_rows(db: Connection) -> bool:
    """Outside any transaction. False if SQLite's log, which has them, is still being read."""
    if db.postgres:
        db.sql(f"VACUUM (SKIP_LOCKED) {', '.join(metadata.tables)}")
        return True
    return not db.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
