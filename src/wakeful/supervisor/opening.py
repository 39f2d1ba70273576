"""Taking sole charge of a home and its record."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.store import migrate
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.database import Database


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
    try:
        db = database.connect_writer()
        migrate.prepare(database, db, back_up=lambda old: None)
    except (Unavailable, sqlite3.DatabaseError) as error:
        where = "The PostgreSQL database" if database.url else str(database.file)
        raise Problem("invalid_config", f"{where} cannot be opened: {error}") from None
    return db
