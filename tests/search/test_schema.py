import contextlib

from wakeful.store import migrate, schema
from wakeful.store.database import Database

SQLITE = ["SELECT type, name, sql FROM sqlite_master"]
POSTGRES = [
    "SELECT table_name, column_name, ordinal_position, data_type, is_nullable, column_default, "
    "collation_name FROM information_schema.columns WHERE table_schema = 'public'",
    "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint "
    "WHERE connamespace = 'public'::regnamespace",
]


def described(database):
    with contextlib.closing(database.connect()) as db:
        assert migrate.stored_format(db) == schema.FORMAT
        rows = [row for query in (POSTGRES if db.postgres else SQLITE) for row in db.sql(query)]
    return {tuple("".join(str(value).split()) for value in row) for row in rows}


def test_the_migrations_add_up_to_the_schema(database, request, tmp_path):
    other = database and request.getfixturevalue("postgres").new_database()
    made, migrated = Database(tmp_path / "made", database), Database(tmp_path / "migrated", other)
    with migrate.changing(made) as connection:
        migrate.create(connection, schema.FORMAT)
    migrate.upgrade(migrated)
    assert described(migrated) == described(made)
    assert len(described(made)) > len(schema.metadata.tables)
