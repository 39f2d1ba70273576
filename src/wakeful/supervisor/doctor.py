"""All that readiness checks, and the checks that are too slow for it."""

import asyncio
import sqlite3
from functools import partial
from pathlib import Path

import msgspec
from sqlalchemy import select

from wakeful.core.problems import Problem
from wakeful.core.reducer import Rejected, reduce
from wakeful.core.reports import Check
from wakeful.core.task import Task
from wakeful.store import events, schema, tasks
from wakeful.store.connection import Connection
from wakeful.supervisor import agents, environments, health, strays, telemetry
from wakeful.supervisor.supervisor import Supervisor

_EVERY = select(schema.tasks.c.id)
_NAMED = 10
_RESTORE = "Stop the server and `wakeful restore` a backup"


async def examine(supervisor: Supervisor) -> list[Check]:
    checks = [_config(supervisor), *await health.readiness(supervisor, fresh=True)]
    checks.append(await asyncio.to_thread(_agents, supervisor))
    for name, look in (("record", _record), ("processes", partial(_strays, supervisor.home.runs))):
        try:
            checks.append(await supervisor.scan(look, None))
        except Problem as problem:
            checks.append(Check(name, False, problem.detail, "Mend the database first"))
    return [*checks, telemetry.check()]


def _config(supervisor: Supervisor) -> Check:
    path = supervisor.home.config
    try:
        supervisor.current_config()
    except Problem as problem:
        return Check("config", False, problem.detail, "Correct the file; no task starts till then")
    return Check("config", True, str(path) if path.exists() else "The defaults")


def _agents(supervisor: Supervisor) -> Check:
    """Having none is no fault, since plain commands need none."""
    found = agents.describe(supervisor.config.last_good, environments.base(None), supervisor.home)
    if usable := [agent.name for agent in found if agent.status in ("installed", "through_npx")]:
        return Check("agents", True, ", ".join(usable))
    return Check("agents", True, "None is on the server's PATH", "See `wakeful agents`")


def _record(db: Connection) -> Check:
    try:
        if not db.postgres and (damage := db.sql("PRAGMA quick_check(1)")[0][0]) != "ok":
            return Check("record", False, f"The file is damaged: {damage}", _RESTORE)
    except sqlite3.DatabaseError as error:
        return Check("record", False, f"The file is damaged: {error}", _RESTORE)
    every = [row[0] for row in db.run(_EVERY)]
    wrong = [f"{task_id} ({why})" for task_id in every if (why := _mismatch(db, task_id))]
    if not wrong:
        return Check("record", True, f"Every task's events replay to its state ({len(every):,})")
    more = f", and {len(wrong) - _NAMED:,} more" if len(wrong) > _NAMED else ""
    detail = f"Events do not replay to the stored state of {', '.join(wrong[:_NAMED])}{more}"
    return Check("record", False, detail, f"{_RESTORE}, or `wakeful delete` each such task")


def _mismatch(db: Connection, task_id: str) -> str | None:
    replayed: Task | None = None
    try:
        with db.transaction(write=False):
            if not tasks.exists(db, task_id):
                return None
            stored = tasks.load(db, task_id)[0]
            for revision, event in enumerate(events.replay(db, task_id), 1):
                if event.revision != revision:
                    return f"event {revision} is missing"
                replayed = reduce(replayed, event)
    except Rejected as error:
        return str(error)
    except msgspec.DecodeError:
        return "it cannot be read"
    if replayed is None:
        return "it has no events"
    differing = [n for n in Task.__struct_fields__ if getattr(stored, n) != getattr(replayed, n)]
    return f"it differs in {', '.join(differing)}" if differing else None


def _strays(runs: Path, db: Connection) -> Check:
    """Processes of runs that the record has given up, or never heard of."""
    folders = list(runs.iterdir())  # First, so that a run which starts meanwhile is not among them.
    live = {run.id for task_id in tasks.active(db) if (run := tasks.load(db, task_id)[0].run)}
    found = {f.name: pids for f in folders if f.name not in live and (pids := strays.of_run(f))}
    if not found:
        return Check("processes", True, "No run has left any behind")
    listed = " ".join(str(pid) for of_run in found.values() for pid in of_run)
    detail = f"Runs that the record does not hold as live have processes: {', '.join(found)}"
    return Check("processes", False, detail, f"Look at them with `ps`, then `kill {listed}`")
