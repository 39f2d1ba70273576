"""Taking sole charge of a home and its record."""

import fcntl
import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.store import migrate
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.database import Database

log = logging.getLogger(__name__)


@contextmanager
def locked(home: Home) -> Iterator[None]:
    """The kernel frees the lock when its holder dies, however it dies."""
    try:
        home.create()
        descriptor = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        detail = f"The home folder {home.path} cannot be used: {error.strerror}"
        raise Problem("invalid_config", detail) from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.pread(descriptor, 20, 0).decode().strip()
            detail = f"Another wakeful server (pid {holder}) is already using {home.path}"
            raise Problem("wrong_state", detail) from None
        os.pwrite(descriptor, b"%-10d\n" % os.getpid(), 0)
        yield
    finally:
        os.close(descriptor)


def database_of(home: Home) -> Database:
    return Database(home.database, os.environ.get("WAKEFUL_DATABASE_URL"))


def open_record(database: Database, home: Home) -> Connection:
    """The writer's connection, to a record of this version's format."""
    with explained(f"{named(database)} cannot be opened"):
        db = database.reserve.spend_on(database.connect_writer)
        migrate.prepare(database, db, lambda old: _back_up(database, home, old))
    return db


def _back_up(database: Database, home: Home, old: str) -> None:
    from wakeful.store import backup

    with explained("The record was left as it is, since it could not be backed up for its upgrade"):
        backup.write(database, backup_file(home, f"before-upgrade-from-format-{old}"))
    log.info("backed_up_for_upgrade", extra={"version": old})


def backup_file(home: Home, why: str) -> Path:
    home.backups.mkdir(0o700, exist_ok=True)
    return home.backups / f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}-{why}.db"


def named(database: Database) -> str:
    """Never its URL, which can hold a password."""
    return "The PostgreSQL database" if database.url else str(database.file)


@contextmanager
def explained(lead: str) -> Iterator[None]:
    """Turn what a disk or a database refuses into a sentence."""
    try:
        yield
    except (Unavailable, sqlite3.DatabaseError, DBAPIError, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        reason = getattr(cause, "strerror", None) or str(cause).strip().partition("\n")[0]
        raise Problem("invalid_config", f"{lead}: {reason}") from error
