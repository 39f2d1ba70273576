"""Becoming a keeper. The command returns once the keeper's socket can be connected to."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import os
import sys

from . import folder as layout
from . import frames, processes
from .agent import Agent
from .journal import Journal
from .loop import SHUTDOWN_SIGNALS, Keeper

PR_SET_CHILD_SUBREAPER = 36


def main(verb: str, folder: str) -> None:
    try:
        keep(folder, frames.unpack(sys.stdin.buffer.read()))
    except OSError as error:
        sys.exit(str(error))


def keep(folder: str, spec: dict[str, str]) -> None:
    if "end" not in spec:
        return  # The server died while writing it. The next one starts the run again.
    os.makedirs(folder, 0o700, exist_ok=True)
    os.chdir(folder)
    if layout.lock(folder) is None or os.path.exists(layout.JOURNAL):
        return
    listener, tools = layout.listen(layout.SOCKET), layout.listen(layout.TOOLS)
    identity_file = os.open(layout.AGENT, os.O_WRONLY | os.O_CREAT, 0o600)
    os.mkdir(layout.JOURNAL, 0o700)
    if os.fork():
        os._exit(0)

    signals = _detach()
    journal = Journal(os.path.join(folder, layout.JOURNAL))
    try:
        agent = Agent(spec, folder, journal, tools)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        journal.append(frames.frame(frames.EXIT, frames.pack(cause="not_started", error=reason)))
    else:
        keeper = Keeper(agent, listener, signals, spec)
        try:
            os.write(identity_file, frames.pack(**keeper.identity))
        except OSError:
            pass  # The disk is full. The marker in its environment still identifies the agent.
        spec.clear()
        keeper.run()
    os.unlink(os.path.join(folder, layout.AGENT))
    os._exit(0)


def _detach() -> int:
    """Leave the server's session and pipes. Returns a pipe that yields each signal's number."""
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    if processes.LINUX:
        import ctypes

        # Orphans come to the keeper, not to init, so none escapes a stop.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    _signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (*SHUTDOWN_SIGNALS, _signal.SIGCHLD):
        _signal.signal(number, lambda *_: None)
    return signals
