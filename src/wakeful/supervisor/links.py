"""One link for every run that the record says is live."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from wakeful.config import ConfigFile
from wakeful.core.supervision import Observer
from wakeful.home import Home
from wakeful.supervisor import runners
from wakeful.supervisor.commits import Commit
from wakeful.supervisor.link import Link
from wakeful.supervisor.runners.base import Runner
from wakeful.supervisor.writer import Writer

log = logging.getLogger(__name__)
Spawn = Callable[[Coroutine[Any, Any, object]], asyncio.Task[Any]]

_PROBE_SECONDS = 10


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
                # An abandoned run's processes may live, and its folder is how to find them.
                if task.run or task.supervision.liveness == "dead":
                    self._spawn(self._runner(task.spec.runner).remove(task, link.orders.run))
                link = None
            if link and orders:
                link.follow(task, orders)
            elif orders:
                name = task.spec.runner
                link = Link(task, orders, lambda n=name: self._runner(n), self._writer, self._me)  # type: ignore[misc]
                self._links[task.id] = link, self._spawn(self._keep_up(link))

    async def checked(self) -> None:
        """Wait until every run has been looked at."""
        for link, _ in list(self._links.values()):
            await link.checked.wait()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_SECONDS)
            for link, _ in self._links.values():
                link.probe()

    def _runner(self, name: str | None) -> Runner:
        return runners.named(name, self._config.last_good, self._home)

    async def _keep_up(self, link: Link) -> None:
        while not link.ended:
            try:
                await link.run()
            except Exception:
                log.exception("link_failed", extra={"task": link.task.id})
                await asyncio.sleep(5)
