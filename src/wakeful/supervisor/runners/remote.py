"""All that is the same on any other machine. A kind of runner adds only the way to reach it."""

import asyncio
import contextlib
import os
import posixpath
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from msgspec import Struct

from wakeful.config import Config
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.home import Home
from wakeful.keeper import frames
from wakeful.keeper.remote_copy import SET_UP, STATE, WORKSPACE
from wakeful.supervisor import agents, environments
from wakeful.supervisor.runners.base import Stream, Waiting, keeper_spec
from wakeful.supervisor.runners.copies import Copies
from wakeful.supervisor.runners.session import Session
from wakeful.supervisor.runners.sites import Site, Sites, Trace, store, to_the_end

_CHECK_SECONDS = 8
_OPENING_SECONDS = 20
_WAITING_SECONDS = 120


class Gone(Exception):
    """The machine that held a run is no more, and neither are its files. The text says how."""


class Look(Struct):
    copy: bool
    set_up: bool
    host: str
    time: float


class Remote(ABC):
    def __init__(self, name: str, config: Config, home: Home) -> None:
        self.name = name
        self.table = config.runners[name]
        self.patience = float(self.table.patience)
        self.sites = Sites(home)
        self._config = config
        self._home = home

    # What a kind of runner adds

    @abstractmethod
    async def _check(self) -> None: ...

    @abstractmethod
    async def _root(self, task: Task) -> str:
        """wakeful's folder there."""

    @abstractmethod
    async def _reach(self, task: Task, site: Site, run: str, verb: str) -> Session:
        """A session where the run's files are. Raises Gone."""

    async def _provide(self, task: Task, site: Site, run: str) -> Session:
        """A session where the run can start."""
        return await self._reach(task, site, run, "serve")

    async def _release(self, task: Task, site: Site, run: str) -> None:  # noqa: B027
        """Give up whatever was provided for the run."""

    @abstractmethod
    async def _find(self, task: Task, site: Site) -> Session | None:
        """A session at the copy, unless it can hold nothing new."""

    @abstractmethod
    async def _discard(self, task: Task, site: Site) -> None: ...

    async def _save(self, task: Task, site: Site, session: Session) -> None:  # noqa: B027
        """Take what would go with the run's machine."""

    def _variables(self, folder: str) -> dict[str, str]:
        return {}

    # Runs

    async def check(self) -> None:
        with self._as_problem():
            async with asyncio.timeout(_CHECK_SECONDS):
                await self._check()

    async def connect(self, task: Task, run: str, offset: int) -> Stream:
        site = self.sites.load(task.id)
        trace = site.runs.get(run, Trace())
        if trace.host is None and task.supervision.keeper is None:
            return _Said(started=0)
        try:
            session = await self._reach(task, site, run, "attach")
        except Gone:
            return _Said(started=1, outside="")  # Removing the run reports the loss.
        # A Pod is known by its UID, and another may read what it left.
        host = None if trace.uid else trace.host
        session.begin(task=task.id, run=run, offset=offset, host=host, outside=session.outside)
        return session

    async def launch(self, task: Task, run: str, fields: dict[str, object]) -> str | None:
        command, env = self._program(task)
        async with self.sites.lock(task.id), contextlib.AsyncExitStack() as stack:
            site, copies = self.sites.load(task.id), Copies(self._home, task)
            with self._as_problem(Waiting):
                # The record knows of no other, but it may have been restored from a backup.
                for other in set(site.runs) - {run}:
                    await self._remove(task, site, other)
                session = await self._provide(task, site, run)
                stack.callback(session.close)
                if self._lasting(site) and not site.used:
                    site.used = True
                    await self.sites.save(task.id, site)
                look = await stack.enter_async_context(self._serving(task, session))
                skew = look.time - time.time()
                lost = site.copied and not look.copy
                await (copies.update_target if look.copy else copies.send)(session)
                site.copied = site.used
                site.runs.setdefault(run, Trace()).host = look.host
                await self.sites.save(task.id, site)

                folder = posixpath.join(session.root, "tasks", task.id)
                env = self._variables(folder) | env
                env |= {"WAKEFUL_TASK": task.id, "WAKEFUL_STATE": f"{folder}/{STATE}"}
                whole = command if look.set_up else self._after_set_up(task, command, folder)
            if isinstance(deadline := fields.get("deadline"), float) and deadline:
                fields = {**fields, "deadline": deadline + skew}
            spec = keeper_spec(whole, task.folder, env, fields).decode(errors="surrogateescape")
            program = command[0] if whole == command else None
            await session.call("start", run=run, spec=spec, program=program)
        return self._vanished() if lost else None

    def leftovers(self, task: Task) -> list[str]:
        ended = task.runs - bool(task.run)
        runs = self.sites.load(task.id).runs
        return [run for run in runs if int(run.rpartition("-")[2]) <= ended]

    async def remove(self, task: Task, run: str) -> str | None:
        async with self.sites.lock(task.id):
            return await self._remove(task, self.sites.load(task.id), run)

    async def _remove(self, task: Task, site: Site, run: str) -> str | None:
        if (trace := site.runs.get(run)) is None:
            return None
        warning = None
        try:
            # What a saved Pod still holds goes with it, or with the task's folder on its volume.
            if trace.host and not (trace.saved and trace.uid):
                session = await self._reach(task, site, run, "serve")
                async with self._serving(task, session) as look:
                    await session.call("stop", run=run)
                    if look.copy:
                        await self._save(task, site, session)
                    elif site.copied:
                        site.copied, warning = False, self._vanished()
                    trace.saved = True
                    await self.sites.save(task.id, site)
                    # A Pod that is being deleted ends at this, and may not live to reply.
                    with contextlib.suppress(*([OSError] if trace.uid else [])):
                        await session.call("forget", run=run)
        except Gone as gone:
            warning = (
                f"{gone}, with no volume. Any output that had not yet been recorded is lost, and "
                "so is any work since it was last brought back"
            )
        await self._release(task, site, run)
        del site.runs[run]
        await self.sites.save(task.id, site)
        return warning

    # The workspace

    async def place(self, task: Task) -> str:
        async with self.sites.lock(task.id):
            site = self.sites.load(task.id)
            with self._as_problem():
                root = await self._root(task)
                await self._with_copy(task, site, Copies(self._home, task).update_target)
        return posixpath.join(root, "tasks", task.id, WORKSPACE)

    async def set_up(self, task: Task, command: tuple[str, ...]) -> None:
        line = os.fsencode(shlex.join(command))
        with self._as_problem():
            await to_the_end(store, self._home.states / task.id / SET_UP, line)

    async def bring_back(self, task: Task) -> None:
        async with self.sites.lock(task.id):
            with self._as_problem():
                site = self.sites.load(task.id)
                await self._with_copy(task, site, Copies(self._home, task).bring_back)

    async def discard(self, task: Task) -> None:
        async with self.sites.lock(task.id):
            site, deadline = self.sites.load(task.id), time.monotonic() + _WAITING_SECONDS
            if set(site.runs) - set(self.leftovers(task)):
                raise Problem("wrong_state", f"Task {task.id} has gone back to work")
            with self._as_problem():
                while site.runs or site.used:
                    try:
                        for run in list(site.runs):
                            await self._remove(task, site, run)
                        if site.used:
                            await self._discard(task, site)
                        site.used = False
                    except Waiting:
                        if time.monotonic() > deadline:
                            raise
                        await asyncio.sleep(0.5)
            await Copies(self._home, task).forget()
            self.sites.forget(task.id)

    # Shared steps

    def _vanished(self) -> str:
        return f"Its files on {self.name} are gone. What remains is the work last brought back"

    def _lasting(self, site: Site) -> bool:
        """Whether a copy outlasts its run."""
        return True

    async def _open(self, command: list[str], turn: asyncio.Semaphore | None = None) -> Session:
        async with asyncio.timeout(max(self.patience, _OPENING_SECONDS)):
            async with turn or contextlib.nullcontext():
                return await Session.open(command, self.patience)

    @contextlib.asynccontextmanager
    async def _serving(self, task: Task, session: Session) -> AsyncIterator[Look]:
        with contextlib.closing(session):
            session.begin(task=task.id)
            session.keep_alive()
            yield await session.call("look", returns=Look)

    async def _with_copy(
        self, task: Task, site: Site, action: Callable[[Session], Awaitable[None]]
    ) -> None:
        if session := await self._find(task, site):
            async with self._serving(task, session) as look:
                if look.copy:
                    await action(session)

    async def _clear_out(self, task: Task, session: Session, root_too: bool = False) -> None:
        async with self._serving(task, session) as look:
            if look.copy:
                copies = Copies(self._home, task)
                await copies.bring_back(session)
                await copies.keep_state(session)
            await session.call("discard", root_too=root_too)

    @contextlib.contextmanager
    def _as_problem(self, *but: type[OSError]) -> Iterator[None]:
        try:
            yield
        except but:
            raise
        except OSError as error:
            detail = f"{self.name} cannot be reached: {str(error) or 'it did not answer in time'}"
            raise Problem("temporarily_unavailable", detail, mend=self._mend()) from None

    @abstractmethod
    def _mend(self) -> str:
        """What a person can try when it cannot be reached."""

    def _program(self, task: Task) -> tuple[tuple[str, ...], dict[str, str]]:
        """Of this machine's variables, only those that the runner's table names are sent."""
        local = environments.base(environments.saved(self._home, task.id))
        env = {name: local[name] for name in self.table.pass_env if name in local}
        if command := task.spec.command:
            return command, env | self.table.env
        profile = agents.named(self._config, task.spec.agent or "")
        command = self.table.commands.get(profile.name)
        if profile.a2a and not command:
            detail = f"{profile.name} is reached over A2A, so it needs no runner; leave out --on"
            raise Problem("invalid_request", detail)
        return command or profile.command, env | profile.env | self.table.env

    def _after_set_up(self, task: Task, command: tuple[str, ...], folder: str) -> tuple[str, ...]:
        """Under the keeper, the set-up outlasts the server and a cancel ends it."""
        try:
            set_up = os.fsdecode((self._home.states / task.id / SET_UP).read_bytes())
        except FileNotFoundError:
            return command
        top, done = (shlex.quote(f"{folder}/{name}") for name in (WORKSPACE, SET_UP))
        failed = "status=$?; echo 'The set-up command failed' >&2; exit $status"
        line = f'(cd {top} && {set_up}) </dev/null >&2 || {{ {failed}; }}; : >{done}; exec "$@"'
        return ("/bin/sh", "-c", line, "set-up", *command)


class _Said:
    """A link to nowhere, for a run that is known to have no keeper."""

    def __init__(self, **gone: object) -> None:
        self._unread = frames.frame(frames.GONE, frames.pack(**gone))

    async def read(self) -> bytes:
        data, self._unread = self._unread, b""
        return data

    def write(self, data: bytes) -> None:
        pass

    def close(self) -> None:
        pass
