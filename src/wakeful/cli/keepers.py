"""Asking a keeper itself, with no server in between."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from wakeful.cli.daemon import alive
from wakeful.core.problems import Problem
from wakeful.core.supervision import Identity, Liveness, Observer
from wakeful.core.views import SupervisionView, present_observer
from wakeful.home import Home, socket_path
from wakeful.keeper import folder as layout
from wakeful.keeper import frames, processes

ANSWER_SECONDS = 3


def latest_run(home: Home, task: str) -> Path | None:
    """The folder of the last run of the task whose id starts so."""
    runs = []
    for folder in home.runs.glob("*-*"):
        owner, _, number = folder.name.rpartition("-")
        if task and owner.startswith(task) and number.isdecimal():
            runs.append((owner, int(number), folder))
    if len(owners := sorted({owner for owner, _, _ in runs})) > 1:
        raise Problem("ambiguous_id", f"{task!r} could be {' or '.join(owners[:5])}")
    return max(runs)[2] if runs else None


def parent_observer() -> Observer:
    """The program that ran this command."""
    pid = os.getppid()
    start = processes.start_stamp(pid)
    identity = Identity(pid, processes.boot_id(), start)
    return Observer("parent_process", identity, _started_at(start) if start else None)


def ask(run: Path, observer: Observer | None) -> SupervisionView:
    """A silent keeper is `unknown`. It is `dead` only if its process is known to be gone."""
    hello: dict[str, str] = {}
    observers = []
    try:
        for kind, fields in _conversation(run, observer):
            if kind == frames.REFUSED:
                raise Problem("forbidden", "A task's own processes cannot talk to a keeper")
            if kind == frames.HELLO:
                hello = fields
            elif kind == frames.OBSERVER and (seen := _observer(fields)):
                observers.append(seen)
            elif kind == frames.STATUS:
                return _view(run, "alive", hello, fields, observers, observer)
    except OSError:
        pass
    try:
        recorded = frames.unpack((run / layout.AGENT).read_bytes())
    except FileNotFoundError:
        return _view(run, "dead", {}, {"capture": "ended", "input": "closed"}, [], None)
    keeper = _identity(recorded)
    gone = keeper is not None and keeper.complete and not alive(keeper)
    return _view(run, "dead" if gone else "unknown", recorded, {}, [], None)


def _conversation(run: Path, observer: Observer | None) -> Iterator[tuple[bytes, dict[str, str]]]:
    introduction = b""
    if observer:
        started_at = observer.started_at and observer.started_at.isoformat()
        identity = msgspec.structs.asdict(observer.identity)
        introduction = frames.pack(kind=observer.kind, started_at=started_at, **identity)
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(ANSWER_SECONDS)
        with socket_path(run / layout.SOCKET) as path:
            link.connect(path)
        received = bytearray()
        while data := link.recv(1 << 16):
            received += data
            for kind, _, payload in frames.take(received):
                if kind == frames.HELLO:
                    link.sendall(frames.frame(frames.INSPECT, introduction))
                yield kind, frames.unpack(payload)


def _view(
    run: Path,
    liveness: Liveness,
    keeper: dict[str, str],
    status: dict[str, str],
    observers: list[Observer],
    asking: Observer | None,
) -> SupervisionView:
    living = {each.kind: each.identity for each in observers if alive(each.identity)}
    current = living | ({asking.kind: asking.identity} if asking else {})
    version = keeper.get("version", "")
    return SupervisionView(
        keeper=_identity(keeper),
        agent=_identity(keeper, "agent_"),
        keeper_version=int(version) if version.isdecimal() else None,
        liveness=liveness,
        capture=status.get("capture", "unknown"),  # type: ignore[arg-type]
        input=status.get("input", "unknown"),  # type: ignore[arg-type]
        run=run.name,
        history=tuple(present_observer(x, current.get(x.kind) == x.identity) for x in observers),
    )


def _identity(fields: dict[str, str], whose: str = "") -> Identity | None:
    pid = fields.get(f"{whose}pid", "")
    if not pid.isdecimal():
        return None
    return Identity(int(pid), fields.get("boot"), fields.get(f"{whose}start"))


def _observer(fields: dict[str, str]) -> Observer | None:
    kind, identity = fields.get("kind"), _identity(fields)
    if identity is None or kind not in ("server", "parent_process"):
        return None
    try:
        started_at = datetime.fromisoformat(fields.get("started_at", ""))
    except ValueError:
        started_at = None
    return Observer("server" if kind == "server" else "parent_process", identity, started_at)


def _started_at(stamp: str) -> datetime:
    if sys.platform == "linux":
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(stamp) / os.sysconf("SC_CLK_TCK")
        return datetime.now(UTC) - timedelta(seconds=age)
    return datetime.strptime(f"{stamp} +0000", "%a-%b-%d-%H:%M:%S-%Y %z")
