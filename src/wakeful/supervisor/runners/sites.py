"""What this machine must remember about a task's things on another, in one small file a task.

Each step is written down before it is taken, so any later server can finish or undo it.
"""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO, TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from wakeful.home import Home

T = TypeVar("T")
_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class Trace(Struct, omit_defaults=True):
    """A run that may have left something there."""

    uid: str | None = None
    """Of its Pod."""
    host: str | None = None
    """The machine's own name. Set just before the keeper is started there."""
    saved: bool = False
    """Its work has been brought back, or is lost."""


class Site(Struct, omit_defaults=True):
    """A later edit of the config, or a switch of context, must not make its runs look gone."""

    context: str | None = None
    namespace: str | None = None
    volume: str | None = None
    used: bool = False
    """Files may have been left there that outlast a run."""
    copied: bool = False
    """A whole copy is among them."""
    runs: dict[str, Trace] = {}


class Sites:
    def __init__(self, home: Home) -> None:
        self._folder = home.path / "remotes"

    def unfinished(self) -> list[str]:
        """The tasks that have a run there, live or ended."""
        return [path.stem for path in self._folder.glob("*.json") if self.load(path.stem).runs]

    def lock(self, task_id: str) -> asyncio.Lock:
        return _locks.setdefault(str(self._path(task_id)), asyncio.Lock())

    def load(self, task_id: str) -> Site:
        try:
            return msgspec.json.decode(self._path(task_id).read_bytes(), type=Site)
        except FileNotFoundError:
            return Site()

    async def save(self, task_id: str, site: Site) -> None:
        await to_the_end(store, self._path(task_id), msgspec.json.encode(site))

    def forget(self, task_id: str) -> None:
        self._path(task_id).unlink(missing_ok=True)

    def _path(self, task_id: str) -> Path:
        return self._folder / f"{task_id}.json"


def store(path: Path, content: bytes | IO[bytes]) -> None:
    """Replace a file, whole or not at all, and durably."""
    path.parent.mkdir(0o700, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as file:
        if isinstance(content, bytes):
            file.write(content)
        else:
            shutil.copyfileobj(content, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


async def to_the_end(work: Callable[..., T], *arguments: object) -> T:
    """In a thread. A cancel waits for it, so that no lock is freed while it still writes."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *arguments))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
