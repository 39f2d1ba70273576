"""Running SQLAlchemy's statements straight on a driver's connection.

Each is compiled once. Skipping the rest of SQLAlchemy's work saves a tenth of a millisecond
a statement, which matters when an answer has two.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, Dialect, and_, bindparam

Row = tuple[Any, ...]


class Unavailable(Exception):
    """The database is locked, full or out of reach. Trying again may work."""


@functools.lru_cache(maxsize=512)
def _compile(statement: ClauseElement, dialect: Dialect) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=dialect)
    return compiled.string, dict(compiled.params or {})


class Connection:
    """For one thread at a time. Outside `transaction`, each statement stands alone."""

    def __init__(self, raw: Any, dialect: Dialect, passing: tuple[type[Exception], ...]) -> None:
        self.raw = raw
        self.dialect = dialect
        self.postgres = dialect.name == "postgresql"
        self._passing = passing

    @property
    def broken(self) -> bool:
        return self.postgres and bool(self.raw.closed)

    def sql(self, text: str, params: dict[str, Any] | None = None) -> list[Row]:
        try:
            cursor = self.raw.execute(text, params) if params else self.raw.execute(text)
            return cursor.fetchall() if cursor.description else []
        except self._passing as error:
            raise Unavailable(str(error).strip().partition("\n")[0]) from error

    def run(self, statement: ClauseElement, /, **params: Any) -> list[Row]:
        text, fixed = _compile(statement, self.dialect)
        return self.sql(text, fixed | params)

    def one(self, statement: ClauseElement, /, **params: Any) -> Row | None:
        rows = self.run(statement, **params)
        return rows[0] if rows else None

    def plan(self, statement: ClauseElement, /, **params: Any) -> str:
        """How the database would run it."""
        text, fixed = _compile(statement, self.dialect)
        explain = "EXPLAIN" if self.postgres else "EXPLAIN QUERY PLAN"
        return "\n".join(row[-1] for row in self.sql(f"{explain} {text}", fixed | params))

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """With `write` false, a snapshot to read."""
        if self.postgres:
            self.sql("BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        else:
            self.sql("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.sql("COMMIT")
        except BaseException:
            if not self.broken and (self.postgres or self.raw.in_transaction):
                self.sql("ROLLBACK")
            raise

    def close(self) -> None:
        self.raw.close()


def equal(*columns: Any) -> ColumnElement[bool]:
    """Each column equals the parameter `of_<its name>`."""
    return and_(*(column == bindparam(f"of_{column.name}") for column in columns))


def assign(*names: str) -> dict[str, Any]:
    """For an update: each column takes the parameter of its own name."""
    return {name: bindparam(name) for name in names}


def starts_with(column: Any) -> ColumnElement[bool]:
    """The column starts with the parameter `prefix`, given `prefix_end`."""
    return and_(column >= bindparam("prefix"), column < bindparam("prefix_end"))
