"""A backup is one SQLite file, whichever database the record is in and whichever it goes to."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import Column, MetaData, Table

from wakeful.core.problems import Problem
from wakeful.store import migrate
from wakeful.store.connection import Connection
from wakeful.store.database import Database

_APPLICATION = b"wkbk"
_APPLICATION_AT = 68  # In SQLite's file header.
_ROWS_AT_ONCE = 32


def is_backup(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(_APPLICATION_AT + 4)[_APPLICATION_AT:] == _APPLICATION


def write(database: Database, file: Path) -> None:
    """One moment of the record, of any format, while a server goes on writing to it."""
    with _replacing(file) as draft:
        if database.url:
            with migrate.changing(database) as source, migrate.changing(Database(draft)) as target:
                for table in _reflected(source):
                    copy = Table(table.name, MetaData(), *map(_portable, table.c))
                    copy.create(target)
                    _copy(source, table, target, copy)
        else:
            with closing(database.connect()) as db:
                db.sql("VACUUM INTO :file", {"file": str(draft)})
        with closing(sqlite3.connect(draft)) as raw:
            raw.execute("PRAGMA journal_mode = DELETE")  # So that it is always just one file.
            raw.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")


def open_checked(file: Path) -> Connection:
    """A backup that is whole and that this version can read. It is never written to."""
    if not is_backup(file):
        raise Problem("invalid_request", f"{file} was not made by `wakeful backup`")
    db = Database(file, read_only=True).connect()
    try:
        if (damage := db.sql("PRAGMA integrity_check(1)")[0][0]) != "ok":
            raise sqlite3.DatabaseError(damage)
    except sqlite3.DatabaseError as error:
        db.close()
        raise Problem("invalid_request", f"{file} is damaged: {error}") from None
    way_out = "Install the version that made it"
    migrate.require_readable(migrate.stored_format(db) or "unknown", str(file), way_out)
    return db


@contextmanager
def loading(file: Path, its_format: str, database: Database) -> Iterator[None]:
    """Replace the whole record once the block has run, or change nothing. The format is kept."""
    if database.url:
        with migrate.changing(database) as target:
            _load(file, its_format, target)
            yield
        return
    with _replacing(database.file) as draft:
        with migrate.changing(Database(draft)) as target:
            _load(file, its_format, target)
        yield
        for suffix in ("-wal", "-shm"):
            Path(f"{database.file}{suffix}").unlink(missing_ok=True)


def _load(file: Path, its_format: str, target: sqlalchemy.Connection) -> None:
    for name in migrate.own_tables(target):
        Table(name, MetaData()).drop(target)
    migrate.create(target, its_format)
    with migrate.changing(Database(file, read_only=True)) as source:
        saved = {table.name: table for table in _reflected(source)}
        for table in _reflected(target):
            if table.name != "alembic_version":
                _copy(source, saved[table.name], target, table)


def _reflected(connection: sqlalchemy.Connection) -> list[Table]:
    """Columns alone. Indexes are the schema's to make."""
    inspector = sqlalchemy.inspect(connection)
    return [
        Table(
            name, MetaData(), *(Column(c["name"], c["type"]) for c in inspector.get_columns(name))
        )
        for name in sorted(migrate.own_tables(connection))
    ]


def _portable(column: Column[Any]) -> Column[Any]:
    """Without PostgreSQL's collations."""
    return Column(column.name, type(column.type.as_generic()))


def _copy(
    source: sqlalchemy.Connection, origin: Table, target: sqlalchemy.Connection, table: Table
) -> None:
    """A few rows at a time, since one can hold an artifact."""
    query = origin.select().execution_options(yield_per=_ROWS_AT_ONCE)
    for rows in source.execute(query).mappings().partitions():
        target.execute(table.insert(), [dict(row) for row in rows])


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """An empty private file, which takes the place of `file` once it is whole and durable."""
    with tempfile.TemporaryDirectory(prefix=f".{file.name[:100]}-", dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft
        _sync(draft)
        draft.replace(file)
    _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
