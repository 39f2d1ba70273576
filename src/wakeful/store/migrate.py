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


def require_readable(found: str, whose: str, way_out: str) -> None:
    if not found.isdecimal() or int(found) > int(schema.FORMAT):
        detail = f"{whose} has format {found}, and this version of wakeful reads up to"
        raise Problem("invalid_config", f"{detail} {schema.FORMAT}. {way_out}")


def prepare(database: Database, db: Connection, back_up: Callable[[str], object]) -> None:
    """`back_up` is given the old format before anything is changed."""
    found = stored_format(db)
    if found is None:
        with changing(database) as connection:
            create(connection, schema.FORMAT)
    elif found != schema.FORMAT:
        way_out = (
            "Install the newer version again, or go back with `wakeful restore` and the backup "
            f"that it made before upgrading, in {database.file.with_name('backups')}"
        )
        require_readable(found, "The record", way_out)
        back_up(found)
        upgrade(database)


def upgrade(database: Database) -> None:
    with changing(database) as connection:
        _migrate(connection, "head")


def create(connection: sqlalchemy.Connection, wanted: str) -> None:
    """For today's format, the same as every migration in turn, without loading Alembic."""
    if taken := _tables(connection) & {*schema.metadata.tables}:
        detail = f"The database has another program's table `{min(taken)}`; use an empty one"
        raise Problem("invalid_config", detail)
    if wanted != schema.FORMAT:
        _migrate(connection, wanted)
        return
    with _noting_tables(connection):
        schema.metadata.create_all(connection, checkfirst=False)
        connection.exec_driver_sql(
            "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, "
            "CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
        )
        connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{schema.FORMAT}')")


def own_tables(connection: sqlalchemy.Connection) -> set[str]:
    """The record's tables, even in a newer format, without those that a search index derives."""
    present = _tables(connection)
    if connection.dialect.name == "sqlite":
        virtual = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
        derived = tuple(connection.exec_driver_sql(virtual).scalars())
        return {name for name in present if not name.startswith(derived)}
    if "alembic_version" not in present:
        return set()
    noted = sqlalchemy.inspect(connection).get_table_comment("alembic_version")["text"] or ""
    return present & {"alembic_version", *noted.split(), *schema.metadata.tables}


def _tables(connection: sqlalchemy.Connection) -> set[str]:
    return set(sqlalchemy.inspect(connection).get_table_names())


@contextmanager
def _noting_tables(connection: sqlalchemy.Connection) -> Iterator[None]:
    """A PostgreSQL database may hold other programs' tables, which a restore must leave be."""
    if connection.dialect.name == "sqlite":
        yield
        return
    others = _tables(connection) - own_tables(connection)
    yield
    names = " ".join(sorted(_tables(connection) - others))
    connection.exec_driver_sql(f"COMMENT ON TABLE alembic_version IS '{names}'")


def _migrate(connection: sqlalchemy.Connection, revision: str) -> None:
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    settings.attributes["connection"] = connection
    with _noting_tables(connection):
        command.upgrade(settings, revision)


@contextmanager
def changing(database: Database) -> Iterator[sqlalchemy.Connection]:
    """A transaction for SQLAlchemy's own use, in which even SQLite's DDL is all or nothing."""
    db = database.connect()
    url = "postgresql+psycopg://" if db.postgres else "sqlite://"
    engine = sqlalchemy.create_engine(url, creator=lambda: db.raw, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        # Every statement sees one snapshot, which a backup relies on.
        db.sql("BEGIN ISOLATION LEVEL REPEATABLE READ" if db.postgres else "BEGIN")
        yield connection
