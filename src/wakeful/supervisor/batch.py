"""One transaction: the tasks that it touches, and all that it adds to them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from wakeful.config import Config
from wakeful.core import facts as f
from wakeful.core.events import Event, make_event
from wakeful.core.ledger import exhausted
from wakeful.core.reducer import reduce, settle
from wakeful.core.requests import Delivery, Request
from wakeful.core.states import TRANSITIONS, Trigger
from wakeful.core.supervision import Identity
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.store import events, ledger, requests, tasks
from wakeful.store.connection import Connection
from wakeful.supervisor import checkpoint
from wakeful.supervisor.checkpoint import Checkpoint

_QUEUEING = ("ready", "slot")
Loaded = tuple[Task, Checkpoint | None, tasks.Lane]


class Session:
    """What outlasts a transaction: the writer's connection, and the tasks that are in use."""

    def __init__(self, db: Connection, home: Home, server: Identity) -> None:
        self.db = db
        self.home = home
        self.server = server
        self.began = datetime.now(UTC)
        self.numbers: Iterator[int] = itertools.count(events.highest_number(db) + 1)
        self.loaded: dict[str, Loaded] = {}


class Batch:
    def __init__(self, session: Session, config: Config) -> None:
        self.session = session
        self.db = session.db
        self.home = session.home
        self.config = config
        self.now = datetime.now(UTC)
        self.works: dict[str, Work] = {}
        self.unsettled: dict[str, Work] = {}
        """Tasks whose next step has yet to be worked out."""
        self.lanes_changed = False
        self.removed: list[str] = []
        self.on_rollback: list[Callable[[], object]] = []
        self._today: ledger.Day | None = None

    def peek(self, task_id: str) -> Work:
        """A task that will only be read."""
        if work := self.works.get(task_id):
            return work
        # Taken out until the commit, so that a rollback leaves nothing half changed.
        loaded = self.session.loaded.pop(task_id, None)
        if loaded is None:
            task, saved, lane = tasks.load(self.db, task_id)
            loaded = task, checkpoint.decode(saved) if saved else None, lane
        work = self.works[task_id] = Work(self, *loaded)
        return work

    def work(self, task_id: str) -> Work:
        work = self.unsettled[task_id] = self.peek(task_id)
        work.touched = True
        return work

    def work_if_any(self, task_id: str) -> Work | None:
        """For the server's own work, which a deletion may have overtaken."""
        known = task_id in self.session.loaded or task_id in self.works
        return self.work(task_id) if known or tasks.exists(self.db, task_id) else None

    def work_on_active(self) -> None:
        """Have every task with a process or a timer looked at."""
        for task_id in tasks.active(self.db):
            self.work(task_id)

    def find(self, prefix: str) -> Work:
        known = prefix in self.session.loaded or prefix in self.works
        return self.work(prefix if known else tasks.find(self.db, prefix).id)

    def create(self, fact: f.Created, depth: int, key: str | None) -> Work:
        event = make_event(fact.task, 1, self.now, fact)
        task = reduce(None, event)
        tasks.add(self.db, task, next(self.session.numbers), depth, key)
        work = self.works[task.id] = Work(self, task, None, None)
        work.events.append(event)
        work.told = None
        return self.work(task.id)

    def forget(self, task_id: str) -> None:
        """For a task whose rows are being deleted."""
        for holder in (self.works, self.unsettled, self.session.loaded):
            holder.pop(task_id, None)
        self.removed.append(task_id)

    @property
    def today(self) -> ledger.Day:
        self._today = self._today or ledger.day(self.db, self.now.astimezone().date())
        return self._today


class Work:
    """One task within a transaction."""

    def __init__(self, batch: Batch, task: Task, run: Checkpoint | None, lane: tasks.Lane) -> None:
        self.batch = batch
        self.task = task
        self.checkpoint = run
        self.lane = lane
        self.before = task
        self.told: Task | None = task
        """The task as its parent knows it."""
        self.budget_spent = exhausted(task)
        """As the sub-tasks that share its budget know it."""
        self.at = batch.now
        """The time that facts are given: a frame's own, while it is being read."""
        self.touched = False
        self.settled: dict[str, Request] = {}
        self.joinable = 0
        """An input of this transaction that the next plain one can be joined to."""
        self.events: list[Event] = []
        self.chunks: list[events.Chunk] = []
        self._listed = tasks.listed(task, lane)

    @property
    def run(self) -> Checkpoint:
        assert self.checkpoint, "the task has no run"
        return self.checkpoint

    def emit(self, fact: f.Fact) -> None:
        task = self.task
        event = make_event(task.id, task.revision + 1, self.at, fact)
        self.task = reduce(task, event)
        self.events.append(event)

    def move(self, trigger: Trigger, by: str | None = None) -> None:
        self.emit(f.StateChanged(trigger, TRANSITIONS[self.task.state][trigger], by))

    def move_if_possible(self, trigger: Trigger) -> None:
        if trigger in TRANSITIONS[self.task.state]:
            self.move(trigger)

    def open(self, request: Request) -> None:
        self.emit(f.RequestOpened(request))
        requests.add(self.batch.db, next(self.batch.session.numbers), request)

    def settle(self, fact: f.RequestSettled) -> None:
        request = self.task.request(fact.id)
        self.emit(fact)
        assert request, "the reducer has checked that it is open"
        self.settled[fact.id] = settle(request, fact, self.at)
        requests.save(self.batch.db, self.settled[fact.id])

    def delivered(self, request_id: str, delivery: Delivery) -> None:
        self.emit(f.RequestDelivered(request_id, delivery))
        request = requests.find(self.batch.db, request_id)
        requests.save(self.batch.db, replace(request, delivery=delivery))

    def history(self, after: int) -> Iterator[Event]:
        self._store_events()
        return events.replay(self.batch.db, self.task.id, max(after, 0))

    def latest(self) -> Iterator[Event]:
        """Its events, newest first."""
        self._store_events()
        return events.backwards(self.batch.db, self.task.id, self.task.revision)

    def event(self, revision: int) -> Event:
        if self.events and revision >= self.events[0].revision:
            return self.events[revision - self.events[0].revision]
        return events.one(self.batch.db, self.task.id, revision)

    def store(self, lane: tasks.Lane) -> None:
        self._store_events()
        # Only a task that has become ready, or a slot that has become free, lets one start.
        self.batch.lanes_changed |= lane != self.lane and (
            lane == "ready" or self.lane in _QUEUEING
        )
        self.lane = lane
        listed, before = tasks.listed(self.task, lane), self._listed
        self._listed = listed
        saved = checkpoint.encode(self.checkpoint) if self.checkpoint else None
        changed = {name: value for name, value in listed.items() if value != before[name]}
        tasks.save(self.batch.db, self.task, saved, **changed)

    def _store_events(self) -> None:
        for chunk in events.chunked(self.events):
            events.add(self.batch.db, next(self.batch.session.numbers), self.task.id, chunk)
            self.chunks.append(chunk)
        self.events = []
