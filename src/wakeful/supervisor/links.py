"""One link for every run that the record says is live."""

import asyncio
import functools
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from wakeful.config import ConfigFile
from wakeful.core import facts as f
from wakeful.core.problems import Problem
from wakeful.core.supervision import Observer
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.supervisor import runners
from wakeful.supervisor.batch import Batch
from wakeful.supervisor.commits import Commit
from wakeful.supervisor.fault_points import fault_point
from wakeful.supervisor.link import Link
from wakeful.supervisor.runners.base import Runner
from wakeful.supervisor.runners.sites import Sites
from wakeful.supervisor.writer import Writer

log = logging.getLogger(__name__)
Spawn = Callable[[Coroutine[Any, Any, object]], asyncio.Task[Any]]

_PROBE_SECONDS = 10
_LONGEST_PAUSE = 60


class Links:
    def __init__(
        self, writer: Writer, home: Home, config: ConfigFile, me: Observer, spawn: Spawn
    ) -> None:
        self._writer = writer
        self._home = home
        self._config = config
        self._me = me
        self._spawn = spawn
        self._links: dict[str, tuple[Link, asyncio.Task[Any]]] = {}

    def follow(self, commit: Commit) -> None:
        for change in commit.changes:
            task, orders = change.task, change.orders
            link, running = self._links.get(task.id, (None, None))
            if link and running and (orders is None or orders.run != link.orders.run):
                link.finish()
                running.cancel()
                del self._links[task.id]
                fault_point("before_removal")
                if task.spec.runner:
                    self._spawn(self._keep_clearing_up(task))
                # An abandoned run's processes may live, and its folder is how to find them.
                elif task.run or task.supervision.liveness == "dead":
                    self._spawn(self._runner(None).remove(task, link.orders.run))
                link = None
            if link and orders:
                link.follow(task, orders)
            elif orders:
                runner = functools.partial(self._runner, task.spec.runner)
                link = Link(task, orders, runner, self._writer, self._me, self._clear_up)
                self._links[task.id] = link, self._spawn(self._keep_up(link))

    async def checked(self) -> None:
        """Wait until every run has been looked at."""
        for link, _ in list(self._links.values()):
            await link.checked.wait()

    async def watch(self) -> None:
        self._spawn(self._finish_clearing_up())
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            for link, _ in self._links.values():
                link.probe()

    def _runner(self, name: str | None) -> Runner:
        return runners.named(name, self._config.last_good, self._home)

    async def _clear_up(self, task: Task) -> None:
        """Remove what ended runs have left on another machine. That ends an abandoned one."""
        runner = self._runner(task.spec.runner)
        for run in runner.leftovers(task):
            if warning := await runner.remove(task, run):
                await self._writer.record(functools.partial(_warn, task.id, warning))

    async def _finish_clearing_up(self) -> None:
        """A server can die between recording a run's end and clearing up after it."""
        for task_id in Sites(self._home).unfinished():
            if task := await self._writer.record(functools.partial(_task, task_id)):
                self._spawn(self._keep_clearing_up(task))

    async def _keep_clearing_up(self, task: Task) -> None:
        pause, told = 0.25, False
        while True:
            try:
                return await self._clear_up(task)
            except (OSError, Problem) as error:
                if pause > 8 and not told:
                    log.warning(
                        "run_not_cleared_up", extra={"task": task.id, "runner": task.spec.runner}
                    )
                    text = f"Its last run is not yet cleared up on {task.spec.runner}: {error}"
                    await self._writer.record(functools.partial(_warn, task.id, text.rstrip(": ")))
                    told = True
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _keep_up(self, link: Link) -> None:
        while not link.ended:
            try:
                await link.run()
            except Exception:
                log.exception("link_failed", extra={"task": link.task.id})
                await asyncio.sleep(5)


def _task(task_id: str, batch: Batch) -> Task | None:
    work = batch.work_if_any(task_id)
    return work.task if work else None


def _warn(task_id: str, text: str, batch: Batch) -> None:
    if work := batch.work_if_any(task_id):
        work.emit(f.Notice(text, "warning"))
