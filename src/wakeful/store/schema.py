"""The tables. JSON is kept as bytes, since PostgreSQL's text and JSON types refuse some text."""

from typing import get_args

from sqlalchemy import (
    DDL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
)

from wakeful.core.states import State

FORMAT = "1"
"""The latest migration."""

metadata = MetaData()
# Ordered by bytes, so that a prefix is a range of the index.
Id = Text().with_variant(Text(collation="C"), "postgresql")
# Only INTEGER makes a key SQLite's row id, and there it has 64 bits.
Number = BigInteger().with_variant(Integer, "sqlite")

tasks = Table(
    "tasks",
    metadata,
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
    CheckConstraint(f"state IN {get_args(State)}", name="tasks_state"),
    Index("tasks_by_id", "id", unique=True),
    Index("tasks_by_age", "archived", "number"),
    Index("tasks_by_state", "state", "archived", "number"),
    Index("tasks_by_parent", "parent", "number"),
    Index("tasks_by_lane", "lane", "depth", "number"),
)

# A row holds a run of one task's events as a JSON array, which is sent to clients as it is.
events = Table(
    "events",
    metadata,
    Column("number", Number, primary_key=True, autoincrement=False),
    Column("task", Id, nullable=False),
    Column("first", Number, nullable=False),
    Column("last", Number, nullable=False),
    Column("data", LargeBinary, nullable=False),
    CheckConstraint("first <= last", name="events_span"),
    Index("events_by_task", "task", "last", unique=True),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("number", Number, nullable=False),
    Column("task", Id, nullable=False),
    Column("state", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("requests_by_age", "number", unique=True),
    Index("requests_by_state", "state", "number"),
    Index("requests_by_task", "task", "number"),
)

ledger = Table(
    "ledger",
    metadata,
    Column("task", Id, primary_key=True),
    Column("operation", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

days = Table(
    "days",
    metadata,
    Column("day", Text, primary_key=True),
    Column("spent", Text, nullable=False),
    Column("budget", Text),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("task", Id, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("by_agent", Boolean, nullable=False),
    Column("digest", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Id, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# The first reply to each idempotency key.
replies = Table(
    "replies",
    metadata,
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("task", Id),
    Column("at", Double, nullable=False),
    Column("body", LargeBinary),
    Index("replies_by_age", "at"),
    Index("replies_by_task", "task"),
)

# How far through `events` each follower of the record has come.
cursors = Table(
    "cursors",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Number, nullable=False),
)

# The outbox: a task that one of the user's services has yet to be told about.
notifications = Table(
    "notifications",
    metadata,
    Column("task", Id, primary_key=True),
    Column("service", Text, primary_key=True),
    Column("revision", Number, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due", Double, nullable=False),
)

# The words of each task, for search. A row's number begins with that of its task.
passages = Table(
    "passages",
    metadata,
    Column("number", Number, primary_key=True, autoincrement=False),
    Column("words", Text, nullable=False),
)

# Each database's own full-text index follows `passages` by itself.
PASSAGE_VECTOR = "array_to_tsvector(string_to_array(words, ' '))"
_FULL_TEXT = {
    ("after_create", "sqlite"): (
        "CREATE VIRTUAL TABLE passage_words USING fts5(words, content=passages, "
        "content_rowid=number, tokenize=ascii, detail=none, columnsize=0)",
        "CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN "
        "INSERT INTO passage_words (rowid, words) VALUES (new.number, new.words); END",
        "CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN "
        "INSERT INTO passage_words (passage_words, rowid, words) "
        "VALUES ('delete', old.number, old.words); END",
    ),
    ("after_drop", "sqlite"): ("DROP TABLE passage_words",),
    # The write that fills the pending list also empties it, so a short list keeps that brief.
    ("after_create", "postgresql"): (
        f"CREATE INDEX passage_words ON passages USING gin ({PASSAGE_VECTOR}) "
        "WITH (gin_pending_list_limit = 64)",
    ),
}
for (_moment, _dialect), _statements in _FULL_TEXT.items():
    for _statement in _statements:
        event.listen(passages, _moment, DDL(_statement).execute_if(_dialect))  # type: ignore[no-untyped-call]
