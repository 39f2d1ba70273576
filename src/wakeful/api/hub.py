"""Passing each commit on to those who watch. Nothing is queued without bound for a slow one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.core.events import encoder
from wakeful.core.supervision import Identity
from wakeful.core.task import Task
from wakeful.core.views import present
from wakeful.store.events import Chunk
from wakeful.supervisor.commits import Commit

_QUEUED_BYTES = 1 << 20
_QUEUED_TASKS = 10_000


class Watcher:
    def __init__(self) -> None:
        self.news = asyncio.Event()
        self.closed = False

    def close(self) -> None:
        self.closed = True
        self.news.set()


class TaskWatcher(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.revision = 0
        """The highest that is known to be in the record."""
        self._chunks: list[Chunk] = []
        self._bytes = 0

    def offer(self, revision: int, chunks: list[Chunk]) -> None:
        """What does not fit is left in the record, to be read when the watcher is ready."""
        self.revision = max(self.revision, revision)
        if self._bytes < _QUEUED_BYTES:
            self._chunks += chunks
            self._bytes += sum(len(chunk.data) for chunk in chunks)
        self.news.set()

    def take(self, after: int) -> list[Chunk]:
        """Those that follow `after` with no gap."""
        taken = []
        for chunk in self._chunks:
            if chunk.first <= after + 1 <= chunk.last:
                taken.append(chunk.within(after + 1, chunk.last))
                after = chunk.last
        self._chunks, self._bytes = [], 0
        return taken


class View:
    """A task's view, encoded once however many watch, and not at all if a newer one replaces it."""

    def __init__(self, task: Task, server: Identity) -> None:
        self._task, self._server = task, server
        self._encoded = b""

    def encoded(self) -> bytes:
        self._encoded = self._encoded or encoder.encode(present(self._task, self._server))
        return self._encoded


class BoardWatcher(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.changed: dict[str, View] = {}
        self.removed: list[str] = []


class Hub:
    def __init__(self, server: Identity) -> None:
        self._server = server
        self._of_task: defaultdict[str, set[TaskWatcher]] = defaultdict(set)
        self._boards: set[BoardWatcher] = set()

    def follow(self, commit: Commit) -> None:
        for change in commit.changes:
            task = change.task
            for watcher in self._of_task.get(task.id, ()):
                watcher.offer(task.revision, change.chunks)
            if self._boards:
                view = View(task, self._server)
                for board in self._boards:
                    board.changed[task.id] = view
                    board.closed |= len(board.changed) > _QUEUED_TASKS  # It will list them anew.
                    board.news.set()
        for task_id in commit.removed:
            for watcher in self._of_task.get(task_id, ()):
                watcher.close()
            for board in self._boards:
                board.changed.pop(task_id, None)
                board.removed.append(task_id)
                board.news.set()

    @contextmanager
    def watching_task(self, task_id: str) -> Iterator[TaskWatcher]:
        watcher = TaskWatcher()
        self._of_task[task_id].add(watcher)
        try:
            yield watcher
        finally:
            self._of_task[task_id].discard(watcher)
            if not self._of_task[task_id]:
                del self._of_task[task_id]

    @contextmanager
    def watching_board(self) -> Iterator[BoardWatcher]:
        watcher = BoardWatcher()
        self._boards.add(watcher)
        try:
            yield watcher
        finally:
            self._boards.discard(watcher)

    def watchers(self) -> list[Watcher]:
        return [*self._boards, *(watcher for of in self._of_task.values() for watcher in of)]
