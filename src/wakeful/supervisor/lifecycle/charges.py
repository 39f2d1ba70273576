"""Entering costs in the ledger, each operation once."""

from decimal import Decimal

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core import ledger
from wakeful.core.problems import Problem
from wakeful.core.shapes import NewCharge
from wakeful.store import ledger as store
from wakeful.supervisor.batch import Work
from wakeful.supervisor.lifecycle import budgets


def running_total(work: Work, total: Decimal) -> None:
    """Only a rise counts: an agent repeats its total, and after a restore it can fall behind."""
    total = ledger.amount(total, "A cost")
    session = work.task.session
    if session and (session.reported is None or total > session.reported):
        usd = total - (session.reported or 0)
        _enter(work, f.Charged(f"total:{work.task.revision + 1}", usd, total=total))


def charge(work: Work, new: NewCharge, by: str | None) -> None:
    db, task_id = work.batch.db, work.task.id
    new = replace(new, usd=ledger.amount(new.usd, "usd"))
    if known := store.entry(db, task_id, new.operation):
        if known.charge != new:
            detail = f"The operation {new.operation!r} is already in the ledger with other values"
            raise Problem("operation_reused", detail)
        return
    if (new.kind == "charge") != (new.of is None):
        detail = "A correction or refund names the operation that it changes in `of`; a charge none"
        raise Problem("invalid_request", detail)
    usd = new.usd if new.of is None else _change(work, new, new.of)
    store.save_entry(db, task_id, store.Entry(new))
    _enter(work, f.Charged(new.operation, usd, new.kind, new.of, by=by))


def _change(work: Work, new: NewCharge, operation: str) -> Decimal:
    """What a correction or refund adds to the total."""
    db, task_id = work.batch.db, work.task.id
    entry = store.entry(db, task_id, operation)
    if entry is None or entry.charge.kind != "charge":
        raise Problem("invalid_request", f"The ledger has no charge {operation!r}")
    cost = entry.charge.usd if entry.corrected is None else entry.corrected
    if new.kind == "refund":
        entry.refunded += new.usd
    else:
        entry.corrected = new.usd
    if entry.refunded > (cost if new.kind == "refund" else new.usd):
        raise Problem("invalid_request", f"More would be refunded than {operation!r} cost")
    store.save_entry(db, task_id, entry)
    return -new.usd if new.kind == "refund" else new.usd - cost


def _enter(work: Work, fact: f.Charged) -> None:
    batch = work.batch
    work.emit(fact)
    batch.today.spent += fact.usd
    store.save_day(batch.db, batch.today)
    cap = budgets.daily_cap(batch)
    if cap is not None and (batch.today.spent >= cap) != (batch.today.spent - fact.usd >= cap):
        batch.work_on_active()
