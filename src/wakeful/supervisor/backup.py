"""`wakeful backup` and `wakeful restore`. Each returns what to tell the person."""

import os
import shutil
import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.keeper import folder as layout
from wakeful.keeper import processes
from wakeful.store import backup as files
from wakeful.store import migrate
from wakeful.store.connection import Connection, Unavailable
from wakeful.store.database import Database
from wakeful.supervisor import opening, strays

_END_SECONDS = 12


class _Place(msgspec.Struct):
    """How far a record has followed a run. Every format's checkpoint has these."""

    offset: int = 0
    inputs: int = 0


def backup(home: Home, file: Path) -> str:
    database, file = opening.database_of(home), file.resolve()
    with opening.explained(f"No backup was written to {file}"):
        if not _has_record(database):
            detail = f"{opening.named(database)} holds no record yet"
            hint = "" if database.url else "; for PostgreSQL, set WAKEFUL_DATABASE_URL"
            raise Problem("not_found", detail + hint)
        if file.exists() and not _replaceable(file, database):
            raise Problem(
                "invalid_request", f"{file} exists and is not a backup; name another file"
            )
        files.write(database, file)
        with closing(Database(file, read_only=True).connect()) as saved:
            count = _tasks(saved)
    return f"Backed up {count} from {'PostgreSQL' if database.url else database.file} to {file}."


def restore(home: Home, file: Path) -> str:
    database = opening.database_of(home)
    if processes.run_of(os.getpid(), str(home.runs)):
        raise Problem("forbidden", "A task's own process cannot replace the record")
    with opening.explained("Nothing was restored"), ExitStack() as stack:
        saved = stack.enter_context(closing(files.open_checked(file)))
        try:
            stack.enter_context(opening.locked(home))
            if database.url:  # A server of another home may be using it.
                stack.enter_context(closing(database.connect_writer()))
        except Problem as problem:
            if problem.code == "wrong_state":
                raise Problem(problem.code, f"{problem.detail}; run `wakeful stop` first") from None
            raise
        kept = opening.backup_file(home, "before-restore")
        places, tokens = _keep(database, kept)
        with files.loading(file, migrate.stored_format(saved) or "", database):
            ended = _set_runs_aside(home, _places(saved), places, kept.with_suffix(".runs"))

        said = [f"Restored {_tasks(saved)} from {file}."]
        if kept.exists():
            said.append(f"What it replaced is in {kept}.")
        if ended:
            said.append(f"Ended the runs that had moved on since: {', '.join(ended)}.")
        if back := _tokens(saved) - tokens:
            said.append(f"Tokens that are valid again: {', '.join(sorted(back))}.")
    return " ".join(said)


def _has_record(database: Database) -> bool:
    if not database.url and not database.file.exists():
        return False
    with closing(database.connect()) as db:
        return migrate.stored_format(db) is not None


def _replaceable(file: Path, database: Database) -> bool:
    # The live file is not even read: closing it would drop this process's locks on it.
    if str(file) in (f"{database.file}{suffix}" for suffix in ("", "-wal", "-shm")):
        return False
    return file.is_file() and (not file.stat().st_size or files.is_backup(file))


def _keep(database: Database, kept: Path) -> tuple[dict[str, _Place], set[str]]:
    """Save the present record, and return its runs' places and its tokens."""
    try:
        if not _has_record(database):
            return {}, set()
        files.write(database, kept)
    except sqlite3.DatabaseError:  # It is damaged, so its files are kept as they are.
        for suffix in ("", "-wal"):
            if (part := Path(f"{database.file}{suffix}")).exists():
                shutil.copy(part, f"{kept}{suffix}")
        return {}, set()
    with closing(Database(kept, read_only=True).connect()) as db:
        try:
            return _places(db), _tokens(db)
        except (Unavailable, msgspec.DecodeError):  # A newer format may keep them elsewhere.
            return {}, set()


def _places(db: Connection) -> dict[str, _Place]:
    rows = db.sql("SELECT data, checkpoint FROM tasks WHERE checkpoint IS NOT NULL")
    return {
        msgspec.json.decode(data)["run"]["id"]: msgspec.json.decode(checkpoint, type=_Place)
        for data, checkpoint in rows
    }


def _tokens(db: Connection) -> set[str]:
    return {row[0] for row in db.sql("SELECT id FROM tokens")}


def _tasks(db: Connection) -> str:
    count = db.sql("SELECT count(*) FROM tasks")[0][0]
    return f"{count:,} task{'' if count == 1 else 's'}"


def _set_runs_aside(
    home: Home, saved: dict[str, _Place], present: dict[str, _Place], aside: Path
) -> list[str]:
    """A run goes on only if the backup can take it up: nothing said to it since, nothing lost."""
    stale = []
    for folder in sorted(home.runs.iterdir()):
        then, now = saved.get(folder.name), present.get(folder.name)
        starts = [int(segment.name) for segment in folder.glob(f"{layout.JOURNAL}/*")]
        if not (
            then and now and then.inputs == now.inputs and min(starts, default=0) <= then.offset
        ):
            stale.append(folder)
    ended = [folder for folder in stale if strays.of_run(folder)]
    for folder in ended:
        for pid, start in strays.recorded(folder).items():  # As a shutdown would.
            processes.send_signal(pid, start, signal.SIGTERM)
    deadline = time.monotonic() + _END_SECONDS
    while left := [pid for folder in ended for pid in strays.of_run(folder)]:
        if time.monotonic() > deadline:
            detail = f"Nothing was restored: processes {', '.join(map(str, left))} would not end"
            raise Problem("wrong_state", detail)
        time.sleep(0.05)
    for folder in stale:
        aside.mkdir(0o700, exist_ok=True)
        shutil.move(folder, aside)
    return [folder.name for folder in ended]
