"""Running the server in this process."""

import asyncio
import contextlib
import errno
import gc
import os
import signal
import socket
import sys
from collections.abc import Iterator
from typing import Any

import uvicorn
import uvloop
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from wakeful.api.access import UNIX, UNTRACED, Access
from wakeful.api.app import application
from wakeful.api.call import App
from wakeful.api.hub import Hub
from wakeful.config import ConfigFile
from wakeful.core.problems import Problem
from wakeful.home import Home, socket_path
from wakeful.keeper import processes
from wakeful.store import tokens
from wakeful.supervisor import logs, opening
from wakeful.supervisor.supervisor import Supervisor


def serve(home: Home, host: str | None = None, port: int | None = None) -> None:
    """Until SIGTERM or SIGINT. Agents go on after it."""
    if processes.run_of(os.getpid(), str(home.runs)):
        raise Problem("forbidden", "A task's own process cannot start the server that runs it")
    with opening.locked(home), contextlib.ExitStack() as stack:
        config = ConfigFile(home.config)
        host = host or config.last_good.host
        tcp = stack.enter_context(_listen(host, config.last_good.port if port is None else port))
        logs.configure(home)
        _allow_many_files()
        # The writer and the event loop share one interpreter; neither may keep it for long.
        sys.setswitchinterval(0.001)
        uvloop.run(_serve(home, config, host, tcp))


async def _serve(home: Home, config: ConfigFile, host: str, tcp: socket.socket) -> None:
    database = opening.database_of(home)
    db = opening.open_record(database, home)
    access = Access(tokens.by_digest(db))
    supervisor = Supervisor(home, config, database, db)
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    supervisor.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{tcp.getsockname()[1]}"
    app = App(supervisor, access, Hub(supervisor.identity), asyncio.Event())
    supervisor.writer.listeners.append(app.hub.follow)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, app.stop.set)
    try:
        await supervisor.start()
        with _listen_locally(home) as local:
            await _Server(app).serve([tcp, local])
    finally:
        await supervisor.close()


class _Server(uvicorn.Server):
    def __init__(self, app: App) -> None:
        self._app = app
        runs = str(app.supervisor.home.runs)
        protocol = type("Protocol", (_Protocol,), {"runs": runs})
        super().__init__(
            uvicorn.Config(
                application(app),
                http=protocol,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                date_header=False,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=2,
            )
        )

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        """In place of uvicorn's own, which wakes ten times a second."""
        gc.freeze()
        gc.set_threshold(20_000)
        print(f"wakeful is listening at {self._app.supervisor.url}", file=sys.stderr, flush=True)
        await self._app.stop.wait()
        for watcher in self._app.hub.watchers():
            watcher.close()


class _Protocol(HttpToolsProtocol):
    """Names a peer on the Unix socket by the run that it descends from, if any."""

    runs: str

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        connection = transport.get_extra_info("socket")
        if connection.family == socket.AF_UNIX:
            pid = processes.peer_pid(connection)
            run = processes.run_of(pid, self.runs) if pid else ""
            self.client = UNIX + ("" if run is None else run or UNTRACED), pid


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            detail = f"Port {port} is already in use; choose another with --port or in config.toml"
        else:
            detail = f"Cannot listen on {host}:{port}: {error}"
        raise Problem("invalid_config", detail) from None


@contextlib.contextmanager
def _listen_locally(home: Home) -> Iterator[socket.socket]:
    home.socket.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with socket_path(home.socket) as path:
            listener.bind(path)
        home.socket.chmod(0o600)
        listener.listen(1024)
        try:
            yield listener
        finally:
            home.socket.unlink(missing_ok=True)


def _allow_many_files() -> None:
    """Each task and each watching client takes a descriptor, and macOS starts with 256."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 10_240 if hard == resource.RLIM_INFINITY else min(hard, 10_240)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
