"""Keeping the full-text index up to date. It trails the record, so recording never waits for it."""

import asyncio
import contextlib
import functools
import logging
import re
import time
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec import Struct

from wakeful.core import facts as f
from wakeful.core.events import decode_events
from wakeful.core.problems import Problem
from wakeful.store import events, following, search
from wakeful.store.connection import Connection
from wakeful.supervisor.batch import Batch
from wakeful.supervisor.commits import Commit

if TYPE_CHECKING:
    from wakeful.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)

_FOLLOWER = "search"
_GATHER_SECONDS = 1.0
_SEARCH_WAITS_SECONDS = 0.5
# The bounds of one step, and of one write, which a person's answer may have to wait behind.
_STEP_BYTES = 4 << 20
_STEP_WORDS = 20_000
_WRITE_WORDS = 1000
_INDEXED = re.compile(rb'"type":"(?:text|message_queued|created|retitled)"')
# These come between two messages of an agent. Any other event may fall inside a word.
_BREAKS = (f.ToolCall, f.Thought, f.TurnStarted, f.TurnEnded, f.RequestOpened)
_LOOK_BACK_EVENTS = 48


class _Step(Struct):
    """What a stretch of the record adds to the index."""

    place: int
    more: bool = True
    titled: set[str] = set()
    words: dict[str, set[str]] = {}


class _Indexer:
    def __init__(self) -> None:
        self.stale = asyncio.Event()
        self.hurry = asyncio.Event()
        self.waiters: list[asyncio.Future[None]] = []
        self.current = False
        """Everything that can be searched for is in the index."""

    def follow(self, commit: Commit) -> None:
        for change in commit.changes:
            for chunk in change.chunks:
                self.stale.set()
                self.current = self.current and not _INDEXED.search(chunk.data)

    async def run(self, supervisor: "Supervisor") -> None:
        while True:
            self.stale.clear()
            self.hurry.clear()
            waiters, self.waiters = self.waiters, []
            try:
                await self._catch_up(supervisor)
                self.current = not self.stale.is_set()
            except Exception as error:
                if not isinstance(error, Problem):  # That is a database out of reach.
                    log.exception("indexing_failed")
                self.stale.set()
            for waiter in waiters:
                waiter.set_result(None)
            await self.stale.wait()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.hurry.wait(), _GATHER_SECONDS)

    async def _catch_up(self, supervisor: "Supervisor") -> None:
        while step := await supervisor.scan(_next_step, None):
            began = time.monotonic()
            *early, last = _writes(step)
            for passages in early:
                await supervisor.writer.record(functools.partial(_write, passages, None))
            await supervisor.writer.record(functools.partial(_write, last, step))
            if not step.more:
                return
            await asyncio.sleep(min(time.monotonic() - began, 0.1))  # Recording comes first.


_indexers: "WeakKeyDictionary[Supervisor, _Indexer]" = WeakKeyDictionary()


def duty(supervisor: "Supervisor") -> None:
    indexer = _indexers[supervisor] = _Indexer()
    supervisor.writer.listeners.append(indexer.follow)
    supervisor.spawn(indexer.run(supervisor))


async def caught_up(supervisor: "Supervisor") -> None:
    """Wait until all that has been recorded can be found, unless the index is far behind."""
    indexer = _indexers[supervisor]
    if not indexer.current:
        waiter = asyncio.get_running_loop().create_future()
        indexer.waiters.append(waiter)
        indexer.stale.set()
        indexer.hurry.set()
        await asyncio.wait([waiter], timeout=_SEARCH_WAITS_SECONDS)


def _next_step(db: Connection) -> _Step | None:
    start = following.place(db, _FOLLOWER) or 0
    step, size, count = _Step(start), 0, 0
    while step.more and size < _STEP_BYTES and count < _STEP_WORDS:
        rows = following.since(db, step.place, 16)
        step.more = len(rows) == 16
        for number, task_id, chunk in rows:
            step.place, size = number, size + len(chunk.data)
            if _INDEXED.search(chunk.data):
                found = search.words(_text_of(db, task_id, chunk, step))
                step.words.setdefault(task_id, set()).update(found)
                count += len(found)
    for task_id, found in step.words.items():
        found -= search.known(db, task_id)
    return step if step.place != start else None


def _text_of(db: Connection, task_id: str, chunk: events.Chunk, step: _Step) -> str:
    pieces: list[str] = []
    others: list[str] = []
    for event in decode_events(chunk.data):
        fact = event.data
        if isinstance(fact, f.Text):
            pieces.append(fact.text if pieces else _unfinished(db, task_id, chunk) + fact.text)
        elif isinstance(fact, _BREAKS):
            pieces.append(" ")
        elif isinstance(fact, f.MessageQueued) and fact.purpose != "continue":
            others.append(fact.text)
        elif isinstance(fact, f.Created | f.Retitled):
            step.titled.add(task_id)
            if isinstance(fact, f.Created):
                others += fact.spec.command or ()
    return " ".join(["".join(pieces), *others])


def _unfinished(db: Connection, task_id: str, chunk: events.Chunk) -> str:
    """Agents stream parts of words. This is the part that came just before a chunk."""
    tail = ""
    for earlier in events.before(db, task_id, chunk.first, _LOOK_BACK_EVENTS):
        for event in decode_events(earlier.data):
            if isinstance(event.data, f.Text):
                tail = (tail + event.data.text)[-200:]
            elif isinstance(event.data, _BREAKS):
                tail = ""
    return tail.rpartition(" ")[2]


def _writes(step: _Step) -> list[list[tuple[str, list[str]]]]:
    writes: list[list[tuple[str, list[str]]]] = [[]]
    count = 0
    for task_id, found in step.words.items():
        words = sorted(found)
        for start in range(0, len(words), _WRITE_WORDS):
            passage = words[start : start + _WRITE_WORDS]
            if (count := count + len(passage)) > _WRITE_WORDS:
                writes.append([])
                count = len(passage)
            writes[-1].append((task_id, passage))
    return writes


def _write(passages: list[tuple[str, list[str]]], ending: _Step | None, batch: Batch) -> None:
    """Harmless to repeat: after a crash, the words that were stored are known and left out."""
    for task_id, words in passages:
        search.add(batch.db, task_id, words)
    if ending:
        for task_id in ending.titled:
            search.index_title(batch.db, task_id)
        following.move(batch.db, _FOLLOWER, ending.place)
