"""Cost, time and outcomes, by the day that a task began and its agent."""

from collections import defaultdict
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from sqlalchemy import bindparam, select

from wakeful.core.reports import Usage
from wakeful.store import tasks
from wakeful.store.connection import Connection
from wakeful.store.schema import tasks as table

_c = table.c
_SINCE = select(_c.id, _c.parent, _c.agent, _c.created_at, _c.state, _c.cost, _c.worked).where(
    _c.created_at >= bindparam("since")
)


def by_day(db: Connection, days: int, now: datetime) -> list[Usage]:
    """Oldest first. Today is the last of the `days`."""
    first = datetime.combine(now.astimezone().date() - timedelta(days=days - 1), time())
    with db.transaction(write=False):
        rows = db.run(_SINCE, since=first.timestamp())
        at_work = {row[0]: tasks.load(db, row[0])[0].since for row in rows if row[4] == "working"}
    of_subtasks: defaultdict[str, Decimal] = defaultdict(Decimal)
    for _, parent, _, _, _, cost, _ in rows:
        if parent and cost is not None:
            of_subtasks[parent] += Decimal(cost)

    found: dict[tuple[date, str], Usage] = {}
    for task_id, _, agent, created_at, state, cost, worked in rows:
        day = datetime.fromtimestamp(created_at).date()  # noqa: DTZ006
        usage = found.setdefault((day, agent or ""), Usage(day, agent, 0, None, 0, 0, {}))
        usage.tasks += 1
        usage.outcomes[state] = usage.outcomes.get(state, 0) + 1
        usage.seconds += worked + max((now - at_work.get(task_id, now)).total_seconds(), 0)
        # A task's cost includes its sub-tasks', which count under their own agents.
        if cost is None or Decimal(cost) == of_subtasks.get(task_id):
            usage.cost_unknown += 1
        else:
            usage.cost = (usage.cost or 0) + Decimal(cost) - of_subtasks.get(task_id, 0)
    return [found[key] for key in sorted(found)]
