"""Waking each task when its next moment comes. The moments are in the record, so none is lost."""

import asyncio
import time
from collections.abc import Callable

from wakeful.supervisor.commits import Commit

# The loop's clock stands still while the machine sleeps, so the wall clock is read this often.
_LONGEST_SLEEP = 30


class Timers:
    def __init__(self, wake: Callable[[str], None]) -> None:
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._set: dict[str, tuple[float, asyncio.TimerHandle]] = {}

    def follow(self, commit: Commit) -> None:
        for change in commit.changes:
            task_id, due = change.task.id, change.due and change.due.timestamp()
            if task_id in self._set and self._set[task_id][0] != due:
                self._set.pop(task_id)[1].cancel()
            if due and task_id not in self._set:
                self._sleep(task_id, due)

    def _sleep(self, task_id: str, due: float) -> None:
        seconds = min(max(due - time.time(), 0) + 0.002, _LONGEST_SLEEP)
        self._set[task_id] = due, self._loop.call_later(seconds, self._ring, task_id, due)

    def _ring(self, task_id: str, due: float) -> None:
        if time.time() < due:
            self._sleep(task_id, due)
        else:
            del self._set[task_id]
            self._wake(task_id)
