"""Opening the record, wherever it is."""

import os
import sqlite3
import time
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Dialect

from wakeful.core.problems import Problem
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.reserve import Reserve

_SERVER_LOCK = 0x77616B6566756C  # "wakeful"


class Database:
    def __init__(self, file: Path, url: str | None = None, read_only: bool = False) -> None:
        """A `url` names a PostgreSQL database, in place of the file."""
        self.file = file
        self._read_only = read_only
        self.url = url or None
        self.kind: Literal["sqlite", "postgresql"] = "postgresql" if url else "sqlite"
        self.reserve = Reserve(file.with_name("reserve"))
        self._dialect = self._postgres_dialect(url) if url else self._sqlite_dialect()

    def connect(self) -> Connection:
        return self._postgres(self.url) if self.url else self._sqlite()

    def connect_writer(self) -> Connection:
        """The one connection that may write. For a file, the home's own lock sees to that."""
        connection = self.connect()
        # A server that was just killed holds the lock until PostgreSQL notices.
        for _ in range(20):
            if not self.url or connection.sql(f"SELECT pg_try_advisory_lock({_SERVER_LOCK})")[0][0]:
                return connection
            time.sleep(0.05)
        connection.close()
        raise Unavailable("another wakeful server is using this database")

    def _sqlite_dialect(self) -> Dialect:
        from sqlalchemy.dialects.sqlite import dialect

        return dialect(paramstyle="named")

    def _sqlite(self) -> Connection:
        if not self.file.exists():  # Closing any descriptor of it would drop SQLite's locks.
            os.close(os.open(self.file, os.O_CREAT, 0o600))
        uri = f"{self.file.absolute().as_uri()}?mode={'ro' if self._read_only else 'rw'}"
        try:
            raw = sqlite3.connect(
                uri, 0.25, isolation_level=None, check_same_thread=False, uri=True
            )
        except sqlite3.OperationalError as error:
            raise Unavailable(str(error)) from error
        connection = Connection(raw, self._dialect, (sqlite3.OperationalError,))
        if self._read_only:
            return connection
        if not self.file.stat().st_size:
            connection.sql("PRAGMA auto_vacuum = INCREMENTAL")
        for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
            connection.sql(f"PRAGMA {setting}")
        connection.sql("PRAGMA journal_size_limit = 16777216")
        # Deleted rows are blanked. Whole pages are not, which a full disk has no room for:
        # `removal.reclaim` cuts those from the file.
        connection.sql("PRAGMA secure_delete = FAST")
        return connection

    def _postgres_dialect(self, url: str) -> Dialect:
        if not url.startswith(("postgres://", "postgresql://")):
            raise Problem("invalid_config", "WAKEFUL_DATABASE_URL must start with postgresql://")
        try:
            import psycopg
        except ImportError:
            detail = "PostgreSQL needs the extra: pip install 'wakeful[postgres]'"
            raise Problem("invalid_config", detail) from None
        from sqlalchemy.dialects.postgresql.psycopg import dialect

        try:
            psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.ProgrammingError:  # Its message may quote the password.
            raise Problem("invalid_config", "WAKEFUL_DATABASE_URL is not a valid URL") from None
        return dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]

    def _postgres(self, url: str) -> Connection:
        import psycopg

        options: dict[str, Any] = {
            "connect_timeout": 3,
            "tcp_user_timeout": 15_000,
            "keepalives_idle": 15,
            "application_name": "wakeful",
        } | psycopg.conninfo.conninfo_to_dict(url)
        try:
            raw = psycopg.connect(autocommit=True, **options)
        except psycopg.OperationalError as error:
            raise Unavailable(str(error).strip().partition("\n")[0]) from error
        passing = (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction)
        connection = Connection(raw, self._dialect, passing)
        connection.sql("SET lock_timeout = '500ms'; SET tcp_keepalives_idle = 15")
        return connection
