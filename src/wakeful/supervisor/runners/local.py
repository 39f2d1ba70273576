"""Keepers on this machine."""

import asyncio
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Generator
from pathlib import Path

from wakeful import keeper
from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.home import Home, socket_path
from wakeful.keeper import folder as layout
from wakeful.keeper.peer import CHUNK_BYTES
from wakeful.keeper.remains import remains
from wakeful.supervisor import agents, environments
from wakeful.supervisor.runners.base import Stream, keeper_spec

_KEEPER = str(Path(keeper.__file__).with_name("__main__.py"))


class Local:
    patience = 3.0

    def __init__(self, home: Home, config: Config) -> None:
        self._home = home
        self._config = config

    async def check(self) -> None:
        pass

    async def connect(self, task: Task, run: str, offset: int) -> Stream:
        folder = self._home.runs / run
        try:
            with socket_path(folder / layout.SOCKET) as path:
                return _Socket(*await asyncio.open_unix_connection(path))
        except (FileNotFoundError, ConnectionError):
            return _Remains(remains(str(folder), offset))

    async def launch(self, task: Task, run: str, fields: dict[str, object]) -> None:
        await asyncio.to_thread(self._launch, task, run, fields)

    def leftovers(self, task: Task) -> list[str]:
        return []  # Nothing waits on their folders, which the supervisor sweeps up.

    async def remove(self, task: Task, run: str) -> None:
        await asyncio.to_thread(shutil.rmtree, self._home.runs / run, ignore_errors=True)

    async def place(self, task: Task) -> str:
        return str(self._home.worktrees / task.id)

    async def set_up(self, task: Task, command: tuple[str, ...]) -> None:
        pass  # There is no copy. In the worktree it is a run of its own.

    async def bring_back(self, task: Task) -> None:
        pass  # The agent works in the worktree itself.

    async def discard(self, task: Task) -> None:
        pass

    def _launch(self, task: Task, run: str, fields: dict[str, object]) -> None:
        home, command = self._home, task.command
        if not os.path.isdir(task.folder):
            raise Problem("invalid_request", f"The folder {task.folder} no longer exists")
        env = environments.base(environments.saved(home, task.id))
        if command is None:
            profile = agents.named(self._config, task.spec.agent or "")
            command = agents.command_for(profile, env, task.folder, home)
            env |= profile.env
        env |= {"WAKEFUL_TASK": task.id, "WAKEFUL_STATE": str(home.states / task.id)}
        try:
            done = subprocess.run(
                [sys.executable, "-I", "-S", _KEEPER, "keep", home.runs / run],
                input=keeper_spec(command, task.folder, env, fields),
                capture_output=True,
                env={"LC_ALL": "C.UTF-8"},
                start_new_session=True,
            )
        except OSError as error:
            raise Problem("internal_error", f"Its keeper could not be started: {error}") from None
        if done.returncode > 0:
            reason = done.stderr.decode(errors="replace").strip()[-500:]
            raise Problem("internal_error", f"Its keeper could not be started: {reason}")


class _Socket:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self) -> bytes:
        return await self._reader.read(CHUNK_BYTES)

    def write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)

    def close(self) -> None:
        self._writer.transport.abort()


class _Remains:
    def __init__(self, frames: Generator[bytes, None, None]) -> None:
        self._frames = frames
        self._busy = threading.Lock()

    async def read(self) -> bytes:
        return await asyncio.to_thread(self._next)

    def write(self, data: bytes) -> None:
        pass  # There is nobody left to tell.

    def close(self) -> None:
        if not self._busy.locked():  # Otherwise it is closed when its thread lets go of it.
            self._frames.close()

    def _next(self) -> bytes:
        with self._busy:
            return next(self._frames, b"")
