"""Speaking for a keeper that is dead: end what it left running, then serve its journal."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Generator
from pathlib import Path

from . import folder as layout
from . import frames, processes
from .journal import Journal
from .loop import AFTER_SIGKILL, AFTER_SIGTERM
from .peer import CHUNK_BYTES


def remains(folder: str, offset: int) -> Generator[bytes, None, None]:
    """The link's frames, ending in GONE; none if the run's processes may still be alive."""
    try:
        lock = layout.lock(folder)
    except FileNotFoundError:
        yield _gone(started=False)
        return
    if lock is None:
        return
    try:
        journal = os.path.join(folder, layout.JOURNAL)
        started = os.path.exists(journal)
        if started and not _end_strays(folder):
            return
        if started:
            reader = Journal(journal)
            while data := reader.read(offset, CHUNK_BYTES):
                offset += len(data)
                yield frames.frame(frames.JOURNAL, data)
    finally:
        os.close(lock)
    yield _gone(started)


def _gone(started: bool) -> bytes:
    return frames.frame(frames.GONE, frames.pack(started=int(started), boot=processes.boot_id()))


def _end_strays(folder: str) -> bool:
    try:
        agent = frames.unpack(Path(folder, layout.AGENT).read_bytes())
    except FileNotFoundError:
        return True
    known = {}
    if agent.get("boot") == processes.boot_id() and agent.get("agent_start"):
        known[int(agent["agent_pid"])] = agent["agent_start"]
    began = time.monotonic()
    asked = False
    while known := processes.family(known, folder):
        waited = time.monotonic() - began
        if waited > AFTER_SIGTERM + AFTER_SIGKILL:
            return False
        if not asked or waited > AFTER_SIGTERM:
            for pid, start in known.items():
                processes.send_signal(pid, start, signal.SIGKILL if asked else signal.SIGTERM)
        asked = True
        time.sleep(0.05)
    return True
