"""News enters the outbox in the transaction that causes it, and leaves once it has been sent."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import time
from typing import TYPE_CHECKING

from wakeful.core import facts as f
from wakeful.core.problems import Problem
from wakeful.core.reports import Sent
from wakeful.store import notifications, tasks
from wakeful.store.notifications import Entry
from wakeful.supervisor.batch import Batch, Work
from wakeful.supervisor.commits import Commit
from wakeful.supervisor.notifications import news, services

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)

PAUSES = (2, 10, 60, 300, 1800, 3600)
"""Seconds before each further attempt."""
# The loop's clock stands still while the machine sleeps, so the outbox is read this often.
_LONGEST_SLEEP = 30


def duty(supervisor: Supervisor) -> None:
    courier = _Courier(supervisor)
    supervisor.writer.before_commit.append(_post)
    supervisor.writer.listeners.append(courier.follow)
    supervisor.spawn(courier.run())


async def test(supervisor: Supervisor) -> list[Sent]:
    """Straight to each service, past the outbox."""
    body = f"Notifications reach you here.\n{_address(supervisor)}"
    note = news.Note("A test from wakeful", body, "neutral")
    found = services.configured(supervisor.current_config()).values()
    errors = await asyncio.gather(*(services.send(service, note) for service in found))
    return [Sent(s.name, error is None, error) for s, error in zip(found, errors, strict=True)]


def _address(supervisor: Supervisor) -> str:
    return supervisor.config.last_good.public_url or supervisor.url


def _post(work: Work) -> None:
    batch, task = work.batch, work.task
    if batch.config.notify and news.is_news(work.before, task):
        names = set(services.configured(batch.config))
        notifications.add(batch.db, task.id, task.revision, names, batch.now.timestamp())


class _Courier:
    """Each service has one notification under way at most, so a slow one delays no other."""

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._look = asyncio.Event()
        self._busy: set[str] = set()

    def follow(self, commit: Commit) -> None:
        notifying = self._supervisor.config.last_good.notify
        if notifying and any(news.is_news(c.before, c.task) for c in commit.changes):
            self._look.set()

    async def run(self) -> None:
        while True:
            self._look.clear()
            try:
                wait = await self._dispatch()
            except Problem:  # The database is out of reach.
                wait = 1
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._look.wait(), wait)

    async def _dispatch(self) -> float | None:
        """Returns the seconds until the next entry is due."""
        busy = set(self._busy)  # As it was before the read, which may miss their outcomes.
        for entry in await self._supervisor.read(notifications.waiting):
            if (early := entry.due - time.time()) > 0:
                return min(early, _LONGEST_SLEEP)
            if entry.service not in busy:
                busy.add(entry.service)
                self._busy.add(entry.service)
                self._supervisor.spawn(self._deliver(entry))
        return None

    async def _deliver(self, entry: Entry) -> None:
        try:
            failure = await self._send(entry)
        except Exception as error:  # It counts as an attempt, so that it cannot go on for ever.
            log.warning("notification_failed", extra={"task": entry.task}, exc_info=error)
            failure = "wakeful's log has the details"
        await self._supervisor.writer.record(functools.partial(_settle, entry, failure))
        self._busy.remove(entry.service)
        self._look.set()

    async def _send(self, entry: Entry) -> str | None:
        """News that has been overtaken is dropped, as is that for a service no longer named."""
        supervisor = self._supervisor
        service = services.configured(supervisor.config.last_good).get(entry.service)
        task = await supervisor.read(
            lambda db: tasks.load(db, entry.task)[0] if tasks.exists(db, entry.task) else None, None
        )
        if service is None or task is None or not news.wants_a_person(task):
            return None
        error = await services.send(service, news.note(task, _address(supervisor)))
        return error and f"{service.name}: {error}"


def _settle(entry: Entry, failure: str | None, batch: Batch) -> None:
    if failure and entry.attempts < len(PAUSES):
        notifications.postpone(batch.db, entry, batch.now.timestamp() + PAUSES[entry.attempts])
        return
    notifications.remove(batch.db, entry)
    if failure and (work := batch.work_if_any(entry.task)):
        text = f"A notification was given up after {entry.attempts + 1} attempts. {failure}"
        work.emit(f.Notice(text, "warning"))
