"""Starting and stopping the server of this machine."""

import fcntl
import os
import re
import subprocess
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from wakeful.cli import service
from wakeful.cli.output import paint, remark
from wakeful.client import Client, Problem, Unreachable
from wakeful.core.shapes import ServerInfo
from wakeful.core.supervision import Identity
from wakeful.home import Home
from wakeful.keeper import processes

START_SECONDS = 120  # A first start after an upgrade backs the record up and migrates it.
STOP_SECONDS = 30


def local_home() -> Home:
    """For the verbs that act on files and processes here, and not through the API."""
    if os.environ.get("WAKEFUL_URL"):
        detail = "This works only on the server's own machine, but WAKEFUL_URL is set"
        raise Problem("invalid_request", detail)
    return Home()


def running(home: Home) -> ServerInfo | None:
    """Raises if a server is there but does not answer."""
    try:
        return Client(home=home, timeout=10).server()
    except Unreachable as problem:
        if problem.absent:
            return None
        raise


def connected() -> Client:
    """A client, whose server is started first if it belongs on this machine and is not up."""
    client = Client()
    if client.home and not running(client.home):
        remark(paint(f"Started the server at {start(client.home).url}", "dim"))
    return client


def start(home: Home, host: str | None = None, port: int | None = None) -> ServerInfo:
    home.create()
    with open(home.path / "start.lock", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # Of several commands at once, one starts it for all.
        if server := running(home):
            return server
        manager = service.manager()
        if host is None and port is None and manager.serves(home):
            said = _size_of_output(home)
            try:
                manager.start()
            except Problem as problem:
                remark(f"{problem.detail}\nStarting the server without the service.")
            else:
                return _listening(home, said, None)
        return spawn(home, host, port)[1]


def spawn(
    home: Home, host: str | None, port: int | None, env: Mapping[str, str] = os.environ
) -> tuple[subprocess.Popen[bytes], ServerInfo]:
    """In a session of its own, so that it outlives this terminal."""
    options = [f"--{k}={v}" for k, v in (("host", host), ("port", port)) if v is not None]
    said = _size_of_output(home)
    with service.output_file(home).open("ab") as output:
        process = subprocess.Popen(
            [*service.SERVE, *options],
            cwd=home.path,
            env={**env, "WAKEFUL_HOME": str(home.path)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return process, _listening(home, said, process)
    except KeyboardInterrupt:
        process.terminate()
        raise


def stop(home: Home, server: ServerInfo) -> None:
    """Return once the process is gone, so that its port and its lock are free."""
    deadline = time.monotonic() + STOP_SECONDS
    try:
        Client(home=home, timeout=5).stop_server()
    except Problem as problem:
        if problem.code != "outcome_unknown":
            raise
    while alive(server.identity):
        if time.monotonic() > deadline:
            detail = f"The server, process {server.identity.pid}, has not ended yet"
            raise Problem("outcome_unknown", detail)
        time.sleep(0.02)


def alive(process: Identity) -> bool:
    same_start = process.complete and processes.start_stamp(process.pid) == process.start
    return same_start and process.boot == processes.boot_id()


def overrides(server: ServerInfo) -> tuple[str | None, int | None]:
    """The host and port that a server was given in place of the config's."""
    given = dict(
        re.findall(r" --(host|port)[ =](\S+)", processes.command_line(server.identity.pid))
    )
    return given.get("host"), urlsplit(server.url).port if "port" in given else None


def _size_of_output(home: Home) -> int:
    output = service.output_file(home)
    return output.stat().st_size if output.exists() else 0


def _listening(home: Home, said: int, process: subprocess.Popen[bytes] | None) -> ServerInfo:
    output = service.output_file(home)
    deadline = time.monotonic() + START_SECONDS
    while True:
        ended = process is not None and process.poll() is not None
        if server := running(home):
            return server
        words = output.read_bytes()[said:].decode(errors="replace") if output.exists() else ""
        refusal = re.search(r"^Error: (.*\n)", words, re.MULTILINE | re.DOTALL)
        if refusal or ended or time.monotonic() > deadline:
            reason = (refusal[1] if refusal else words[-2000:]).strip() or f"see {home.log}"
            raise Problem("temporarily_unavailable", f"The server did not start: {reason}")
        time.sleep(0.02)
