"""One conformance suite for both databases."""

from datetime import UTC, datetime

import pytest

from wakeful.core import facts as f
from wakeful.core.events import decode_events, make_event
from wakeful.core.problems import Problem
from wakeful.core.reducer import reduce
from wakeful.core.task import Spec
from wakeful.store import events, migrate, requests, tasks
from wakeful.store.connection import Unavailable
from wakeful.store.database import Database
from wakeful.store.events import Chunk

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture
def record(database, tmp_path):
    return Database(tmp_path / "wakeful.db", database)


@pytest.fixture
def db(record):
    connection = record.connect_writer()
    migrate.prepare(record, connection, print)
    yield connection
    connection.close()


def add_task(db, task_id, number):
    created = f.Created(task_id, "nul\0title", Spec("/"), "me")
    task = reduce(None, make_event(task_id, 1, NOW, created))
    tasks.add(db, task, number, 0)
    return task


def test_a_task_is_found_by_any_unique_prefix(db):
    first, _ = add_task(db, "abc234", 1), add_task(db, "abd234", 2)
    assert tasks.find(db, "abc") == first
    for prefix, code in [
        ("ab", "ambiguous_id"),
        ("b", "not_found"),
        ("a%", "not_found"),
        ("", "not_found"),
    ]:
        with pytest.raises(Problem) as refusal:
            tasks.find(db, prefix)
        assert refusal.value.code == code


def test_a_transaction_is_all_or_nothing_and_unseen_until_it_commits(db, record):
    reader = record.connect()
    with pytest.raises(KeyError), db.transaction():
        add_task(db, "abc234", 1)
        assert not tasks.exists(reader, "abc234")
        raise KeyError
    assert not tasks.exists(db, "abc234")
    reader.close()


def test_a_revision_cannot_be_stored_twice(db):
    events.add(db, 1, "t", Chunk(1, 1, b"[]"))
    with pytest.raises(Exception, match=r"(?i)unique") as refusal:
        events.add(db, 2, "t", Chunk(1, 1, b"[]"))
    assert not isinstance(refusal.value, Unavailable)


def test_large_events_come_back_whole_in_bounded_pages(db):
    written = [make_event("t", n, NOW, f.Text("\0é" * 200_000)) for n in range(1, 21)]
    for number, chunk in enumerate(events.chunked(written), 1):
        events.add(db, number, "t", chunk)
    assert list(events.replay(db, "t")) == written
    page = decode_events(events.joined(events.after(db, "t", 0, 1000)))
    assert page == written[: len(page)] != written


@pytest.mark.parametrize("made_by", ["creation", "migration"])
def test_a_claim_reads_no_unrelated_history(record, made_by):
    db = record.connect()
    if made_by == "migration":
        migrate.upgrade(record)
    migrate.prepare(record, db, print)
    numbers = "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) "
    blob = "'[]'::bytea" if db.postgres else "x'5b5d'"
    # A million events, ten to a row.
    rows = f"SELECT n, 't' || (n / 50), n * 10 - 9, n * 10, {blob} FROM s"
    db.sql(f"{numbers.format(100_000)} INSERT INTO events (number, task, first, last, data) {rows}")
    rows = f"SELECT 'r-' || n, n, 't' || n, 'approved', {blob} FROM s"
    db.sql(f"{numbers.format(20_000)} INSERT INTO requests (id, number, task, state, data) {rows}")
    db.sql("ANALYZE")
    for plan in [
        db.plan(requests.FIND, prefix="r-12345", prefix_end="r-12345~"),
        db.plan(requests.SAVE, of_id="r-12345", state="denied", data=b""),
    ]:
        assert (
            "Index Scan using requests_pkey" if db.postgres else "SEARCH requests USING"
        ) in plan
        assert "(id" in plan
        assert not any(word in plan for word in ("Seq Scan", "SCAN", "events"))
    db.close()
