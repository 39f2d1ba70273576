"""What a run's folder holds, and the lock that says whether its keeper lives."""

from __future__ import annotations

import _socket
import fcntl
import os

SOCKET = "socket"
TOOLS = "tools"
JOURNAL = "journal"
"""Made before the agent starts. While it exists, no second agent is started for the run."""
AGENT = "agent"
"""The agent's identity, there for as long as any of its processes may be."""


def listen(name: str) -> _socket.socket:
    """In the current folder: a socket's path has about 100 bytes, and a run's may be longer."""
    listener = _socket.socket(_socket.AF_UNIX)
    if os.path.exists(name):
        os.unlink(name)
    listener.bind(name)
    listener.listen(16)
    listener.setblocking(False)
    return listener


def lock(folder: str) -> int | None:
    """Take the run's lock, unless a keeper has it. The kernel frees it when its holder dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
