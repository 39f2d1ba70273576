"""The demo's scratch home, with a server that comes back whenever it is killed."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from wakeful import demo
from wakeful.cli import acting, daemon, keepers
from wakeful.client import Client, Problem
from wakeful.core.shapes import NewTask
from wakeful.home import Home

DOWN_SECONDS = 2  # Long enough to see the terminal and the page say that it is away.
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stage:
    def __init__(self) -> None:
        self.tell: Callable[[str], None] = lambda text: None
        self.kills = 0
        self._closing = threading.Event()
        self._back = threading.Event()
        self._port: int | None = 0
        self._env = {k: v for k, v in os.environ.items() if not k.startswith(("WAKEFUL_", "OTEL_"))}

    def __enter__(self) -> "Stage":
        with ExitStack() as undo:
            scratch = Path(tempfile.mkdtemp(prefix="wakeful-demo-"))
            undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            self.folder, self.home = scratch / "work", Home(scratch / "home")
            self.folder.mkdir()
            self.home.create()
            self.home.config.write_text(demo.prepare(self.folder), encoding="utf-8")
            self.client = Client(home=self.home)
            self._serve()
            undo.callback(self._end_processes)
            new = NewTask(str(self.folder), "demo", demo.PROMPT, in_place=True)
            self.task = self.client.create(new)
            self._reviver = threading.Thread(target=self._revive, daemon=True)
            self._reviver.start()
            undo.callback(self._reviver.join)
            undo.callback(self._closing.set)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for number in _ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # An impatient Ctrl-C would leave processes.
        self._undo.close()

    def kill(self) -> None:
        self._back.clear()
        self.server.kill()

    def wait_until_back(self) -> None:
        if not self._back.wait(daemon.START_SECONDS):
            raise Problem("temporarily_unavailable", "The demo's server did not come back")

    def _serve(self) -> None:
        self.server, info = daemon.spawn(self.home, "127.0.0.1", self._port, self._env)
        self.url = info.url
        self._port = urlsplit(info.url).port  # The same again, so that an open page finds it.

    def _revive(self) -> None:
        while not self._closing.wait(0.05):
            if self.server.poll() is None:
                continue
            self.kills += 1
            self.tell(f"The server, process {self.server.pid}, is dead. {self._agent()}")
            if self._closing.wait(DOWN_SECONDS):
                return
            try:
                self._serve()
            except Problem as problem:
                self.tell(problem.detail)
                return
            self.tell(f"A new server, process {self.server.pid}, has taken over. {self._agent()}")
            self._back.set()

    def _agent(self) -> str:
        """Looked up at this moment, from the keeper itself."""
        run = keepers.latest_run(self.home, self.task.id)
        agent = run and keepers.ask(run, None).agent
        if agent and daemon.alive(agent):
            return f"The agent, process {agent.pid}, is still running."
        return "No agent is running."

    def _end_processes(self) -> None:
        if self.server.poll() is not None:
            self._port = 0
            self._serve()  # Only a server ends agents.
        try:
            tasks = self.client.all_tasks(archived="any")
            for task in [self.client.cancel(t.id) for t in tasks if "cancel" in t.actions]:
                acting.stopped(self.client, task)
            for task in self.client.all_tasks(archived="any"):
                self.client.wait(task.id, until=lambda t: not t.supervision.run, timeout=15)
        finally:
            self.server.kill()
            self.server.wait()
