"""Backup and restore, and an upgrade with its rollback."""

import shutil
import sqlite3
from pathlib import Path

import pytest

import wakeful
from tests.operations.helpers import artifact, findings, finished, listed, sql
from tests.support.server import alive
from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.store.schema import FORMAT
from wakeful.supervisor.backup import backup, restore

NEXT = str(int(FORMAT) + 1)
MIGRATION = f"""
import os
from alembic import op

revision, down_revision = "{NEXT}", "{FORMAT}"

def upgrade():
    op.execute("CREATE TABLE labels (task TEXT)")
    op.execute("ALTER TABLE tasks ADD COLUMN colour TEXT")
    assert "BREAK" not in os.environ
"""


@pytest.fixture
def call(monkeypatch):
    """`backup` or `restore` for a server's home and database, without the cost of a process."""

    def on(server, function, file):
        monkeypatch.setenv("WAKEFUL_DATABASE_URL", server.env.get("WAKEFUL_DATABASE_URL", ""))
        return function(Home(server.home), file)

    return on


def test_a_backup_of_a_busy_server_restores_whole_on_the_other_database(
    either, servers, postgres, call, tmp_path
):
    done = finished(either, artifact("notes.md", "Kept \0 ✓"), {"say": "Kingfisher"}, {"cost": 0.5})
    busy = either.run({"tools": 100_000, "rate": 2000})
    either.wait(busy, lambda task: task["revision"] > 100)
    file = tmp_path / "a backup?.db"
    assert "Backed up 2 tasks" in either.cli("backup", file).stdout
    assert file.stat().st_mode & 0o777 == 0o600
    record = either.events(done)
    either.close()

    other = servers(
        database=None if "WAKEFUL_DATABASE_URL" in either.env else postgres.new_database()
    )
    assert "Tokens that are valid again" in call(other, restore, file)
    other.token = either.token
    other.start()
    assert other.events(done) == record
    assert other.http.get(f"/tasks/{done}/artifacts/notes.md").text == "Kept \0 ✓"
    assert [task["id"] for task in other.get("/tasks", q="kingfisher")["items"]] == [done]
    other.wait(busy, lambda task: task["interrupted"])
    assert findings(other) == {}


def test_a_restore_keeps_what_it_replaces_and_only_the_runs_that_it_can_take_up(
    server, call, tmp_path
):
    untouched, answered = (server.run({"permission": "a"}, {"permission": "b"}) for _ in range(2))
    requests = {task_id: server.request(task_id) for task_id in (untouched, answered)}
    call(server, backup, file := tmp_path / "backup.db")
    server.decide(requests[answered], "approve")
    later = server.run(start=False)
    agents = {task_id: server.task(task_id)["supervision"]["agent"] for task_id in requests}
    with pytest.raises(Problem, match="run `wakeful stop` first"):
        call(server, restore, file)

    server.stop()
    said = server.cli("restore", file).stdout
    assert f"moved on since: {answered}-1." in " ".join(said.split())
    assert [alive(agent["pid"]) for agent in agents.values()] == [True, False]
    server.start()
    assert listed(server) == {untouched, answered}
    server.wait(answered, lambda task: task["interrupted"])
    server.decide(requests[untouched], "approve")
    server.wait(untouched, lambda task: [r for r in task["pending"] if r != requests[untouched]])

    server.stop()
    call(server, restore, *server.home.glob("backups/*before-restore.db"))
    assert later in listed(server.start())


def test_bad_files_are_refused_and_nothing_is_lost(servers, call, tmp_path):
    server, file, notes = servers(), tmp_path / "backup.db", tmp_path / "notes.txt"
    with pytest.raises(Problem, match="holds no record yet"):
        call(server, backup, file)
    task_id = server.start().run(start=False)
    server.stop()
    notes.write_text("Mine")
    record = server.home / "wakeful.db"
    for target, refusal in (
        (notes, "is not a backup"),
        (record, "is not a backup"),
        (tmp_path / "missing/backup.db", "No such file or directory"),
    ):
        with pytest.raises(Problem, match=refusal):
            call(server, backup, target)
    for _ in range(2):
        call(server, backup, file)

    cut, newer = tmp_path / "cut.db", Path(shutil.copy(file, tmp_path / "newer.db"))
    cut.write_bytes(file.read_bytes()[:20_000])
    with sqlite3.connect(newer) as raw:
        raw.execute(f"UPDATE alembic_version SET version_num = '{NEXT}'")
    before = record.read_bytes()
    for source, refusal in ((notes, "not made by"), (cut, "is damaged"), (newer, f"format {NEXT}")):
        with pytest.raises(Problem, match=refusal):
            call(server, restore, source)
    assert (notes.read_text(), record.read_bytes()) == ("Mine", before)

    record.write_bytes(b"damaged" * 1000)
    call(server, restore, file)
    assert [kept.read_bytes() for kept in server.home.glob("backups/*")] == [b"damaged" * 1000]
    assert listed(server.start()) == {task_id}


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    """The variables that run a later version of wakeful, which has one more migration."""
    folder = tmp_path_factory.mktemp("newer")
    store = shutil.copytree(Path(wakeful.__file__).parent, folder / "wakeful") / "store"
    schema = store / "schema.py"
    schema.write_text(schema.read_text().replace(f'FORMAT = "{FORMAT}"', f'FORMAT = "{NEXT}"'))
    (store / "migrations/versions/next.py").write_text(MIGRATION)
    return {"PYTHONPATH": str(folder)}


def test_an_upgrade_and_its_rollback_with_an_agent_at_work(either, newer, call):
    task_id = either.run({"permission": "make deploy"}, {"say": "Deployed."})
    request = either.request(task_id)
    either.stop()
    if "WAKEFUL_DATABASE_URL" in either.env:
        sql(either, "CREATE TABLE neighbours AS SELECT 'not ours' AS name")
    older = dict(either.env)

    assert either.cli("serve", "--port=0", env=older | newer | {"BREAK": "1"}).returncode
    assert sql(either, "SELECT * FROM alembic_version") == [(FORMAT,)]
    either.env |= newer
    assert either.start().request(task_id) == request
    assert sql(either, "SELECT * FROM alembic_version") == [(NEXT,)]
    either.run(start=False)
    either.stop()

    either.env = older
    refusal = " ".join(either.cli("serve", "--port=0").stderr.split())
    assert f"The record has format {NEXT}" in refusal
    assert "`wakeful restore`" in refusal
    call(either, restore, max(either.home.glob(f"backups/*before-upgrade-from-format-{FORMAT}.db")))
    assert listed(either.start()) == {task_id}
    either.decide(request, "approve")
    either.wait(task_id, "review")
    assert (either.text(task_id), len(either.agent_log("started"))) == ("Deployed.", 1)
    assert findings(either) == {}
    with pytest.raises(Exception, match="labels"):  # Or the next upgrade would fail.
        sql(either, "SELECT * FROM labels")
    if "WAKEFUL_DATABASE_URL" in either.env:
        assert sql(either, "SELECT * FROM neighbours") == [("not ours",)]
