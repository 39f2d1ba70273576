"""Bringing a database to this version's format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy

from wakeful.core.problems import Problem
from wakeful.store import schema
from wakeful.store.connection import Connection
from wakeful.store.database import Database

MIGRATIONS = Path(__file__).parent / "migrations"


def stored_format(db: Connection) -> str | None:
    """None for an empty database."""
    if db.postgres:
        exists = db.sql("SELECT to_regclass('alembic_version')")[0][0]
    else:
        exists = db.sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
    rows = db.sql("SELECT version_num FROM alembic_version") if exists else []
    return rows[0][0] if rows else None


def prepare(database: Database, db: Connection, back_up: Callable[[str], object]) -> None:
    """`back_up` is given the old format before anything is changed."""
    found = stored_format(db)
    if found is None:
        _create(database)
    elif int(found) > int(schema.FORMAT):
        raise Problem(
            "invalid_config",
            f"The record has format {found}, and this version of wakeful reads up to "
            f"{schema.FORMAT}. Install the newer version again, or use `wakeful restore` with "
            "the backup that it made before upgrading, in the home's backups folder",
        )
    elif found != schema.FORMAT:
        back_up(found)
        upgrade(database)


def upgrade(database: Database) -> None:
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with changing(database) as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, "head")


def _create(database: Database) -> None:
    """The same as every migration in turn, as a test checks, without loading Alembic."""
    with changing(database) as connection:
        if taken := set(sqlalchemy.inspect(connection).get_table_names()) & {
            *schema.metadata.tables
        }:
            detail = f"The database has another program's table `{min(taken)}`; use an empty one"
            raise Problem("invalid_config", detail)
        schema.metadata.create_all(connection, checkfirst=False)
        connection.exec_driver_sql(
            "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, "
            "CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
        )
        connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{schema.FORMAT}')")


@contextmanager
def changing(database: Database) -> Iterator[sqlalchemy.Connection]:
    """A transaction for SQLAlchemy's own use, in which even SQLite's DDL is all or nothing."""
    db = database.connect()
    url = "postgresql+psycopg://" if db.postgres else "sqlite://"
    engine = sqlalchemy.create_engine(url, creator=lambda: db.raw, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        db.sql("BEGIN")
        yield connection
