"""Named charges, so that a repeat is known, and what the whole server has spent each day."""

from datetime import date
from decimal import Decimal

import msgspec
from msgspec import Struct
from sqlalchemy import delete, insert, select

from wakeful.core.shapes import NewCharge
from wakeful.store.connection import Connection, equal
from wakeful.store.schema import days, ledger

_THE_ENTRY = equal(ledger.c.task, ledger.c.operation)
_ENTRY = select(ledger.c.data).where(_THE_ENTRY)
_DROP_ENTRY = delete(ledger).where(_THE_ENTRY)
_ADD_ENTRY = insert(ledger)
_DAY = select(days.c.spent, days.c.budget).where(equal(days.c.day))
_DROP_DAY = delete(days).where(equal(days.c.day))
_ADD_DAY = insert(days)


class Entry(Struct):
    charge: NewCharge
    refunded: Decimal = Decimal(0)
    corrected: Decimal | None = None


class Day(Struct):
    day: date
    spent: Decimal = Decimal(0)
    budget: Decimal | None = None
    """The daily cap, where a person raised it for this day."""


def entry(db: Connection, task_id: str, operation: str) -> Entry | None:
    row = db.one(_ENTRY, of_task=task_id, of_operation=operation)
    return msgspec.json.decode(row[0], type=Entry) if row else None


def save_entry(db: Connection, task_id: str, saved: Entry) -> None:
    operation = saved.charge.operation
    db.run(_DROP_ENTRY, of_task=task_id, of_operation=operation)
    db.run(_ADD_ENTRY, task=task_id, operation=operation, data=msgspec.json.encode(saved))


def day(db: Connection, which: date) -> Day:
    row = db.one(_DAY, of_day=str(which))
    return Day(which, Decimal(row[0]), row[1] and Decimal(row[1])) if row else Day(which)


def save_day(db: Connection, saved: Day) -> None:
    budget = None if saved.budget is None else str(saved.budget)
    db.run(_DROP_DAY, of_day=str(saved.day))
    db.run(_ADD_DAY, day=str(saved.day), spent=str(saved.spent), budget=budget)
