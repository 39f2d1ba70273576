"""The first format of the record. A migration imports nothing of wakeful's, so it never changes."""

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Text,
)

revision = "1"
down_revision = None

Id = Text().with_variant(Text(collation="C"), "postgresql")
Number = BigInteger().with_variant(Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "tasks",
        Column("number", Number, primary_key=True, autoincrement=False),
        Column("id", Id, nullable=False),
        Column("parent", Id),
        Column("key", Text),
        Column("depth", Integer, nullable=False),
        Column("agent", Text),
        Column("created_at", Double, nullable=False),
        Column("state", Text, nullable=False),
        Column("lane", Text),
        Column("archived", Boolean, nullable=False),
        Column("interrupted", Boolean, nullable=False),
        Column("cost", Text),
        Column("worked", Double, nullable=False),
        Column("data", LargeBinary, nullable=False),
        Column("checkpoint", LargeBinary),
        CheckConstraint(
            "state IN ('queued', 'working', 'needs_input', 'review', 'completed', 'failed', "
            "'canceled')",
            name="tasks_state",
        ),
        Index("tasks_by_id", "id", unique=True),
        Index("tasks_by_age", "archived", "number"),
        Index("tasks_by_state", "state", "archived", "number"),
        Index("tasks_by_parent", "parent", "number"),
        Index("tasks_by_lane", "lane", "depth", "number"),
    )
    op.create_table(
        "events",
        Column("number", Number, primary_key=True, autoincrement=False),
        Column("task", Id, nullable=False),
        Column("first", Number, nullable=False),
        Column("last", Number, nullable=False),
        Column("data", LargeBinary, nullable=False),
        CheckConstraint("first <= last", name="events_span"),
        Index("events_by_task", "task", "last", unique=True),
    )
    op.create_table(
        "requests",
        Column("id", Id, primary_key=True),
        Column("number", Number, nullable=False),
        Column("task", Id, nullable=False),
        Column("state", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
        Index("requests_by_age", "number", unique=True),
        Index("requests_by_state", "state", "number"),
        Index("requests_by_task", "task", "number"),
    )
    op.create_table(
        "ledger",
        Column("task", Id, primary_key=True),
        Column("operation", Text, primary_key=True),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "days",
        Column("day", Text, primary_key=True),
        Column("spent", Text, nullable=False),
        Column("budget", Text),
    )
    op.create_table(
        "artifacts",
        Column("task", Id, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("version", Integer, primary_key=True, autoincrement=False),
        Column("by_agent", Boolean, nullable=False),
        Column("digest", Text, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "tokens",
        Column("id", Id, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "replies",
        Column("key", Text, primary_key=True),
        Column("fingerprint", Text, nullable=False),
        Column("task", Id),
        Column("at", Double, nullable=False),
        Column("body", LargeBinary),
        Index("replies_by_age", "at"),
        Index("replies_by_task", "task"),
    )
    op.create_table(
        "cursors",
        Column("name", Text, primary_key=True),
        Column("number", Number, nullable=False),
    )
    op.create_table(
        "notifications",
        Column("task", Id, primary_key=True),
        Column("service", Text, primary_key=True),
        Column("revision", Number, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("due", Double, nullable=False),
    )
    op.create_table(
        "passages",
        Column("number", Number, primary_key=True, autoincrement=False),
        Column("words", Text, nullable=False),
    )
    _index_passages()


def _index_passages() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX passage_words ON passages USING gin "
            "(array_to_tsvector(string_to_array(words, ' '))) WITH (gin_pending_list_limit = 64)"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE passage_words USING fts5(words, content=passages, "
        "content_rowid=number, tokenize=ascii, detail=none, columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN "
        "INSERT INTO passage_words (rowid, words) VALUES (new.number, new.words); END"
    )
    op.execute(
        "CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN "
        "INSERT INTO passage_words (passage_words, rowid, words) "
        "VALUES ('delete', old.number, old.words); END"
    )
