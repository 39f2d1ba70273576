"""Keepers on a host that the user's own `ssh` can reach."""

import asyncio
import shlex
from collections import defaultdict

from wakeful.core.task import Task
from wakeful.supervisor.runners.remote import Remote
from wakeful.supervisor.runners.session import Session, far_command
from wakeful.supervisor.runners.sites import Site

_FOLDER = "~/.local/share/wakeful-runner"
# The first value of an option wins, so the runner's `ssh_options` can override these, and these
# override the user's config.
_OPTIONS = (
    "BatchMode=yes",  # Nobody is there to type a password, or to accept a host key.
    "RequestTTY=no",
    "RemoteCommand=none",
    "ControlMaster=no",  # A master that exists is used. One of ours would die with its link.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "ServerAliveInterval=15",  # So that it ends by itself if the server has died meanwhile.
)
# By default sshd drops logins at random when more than ten are under way.
_logins: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(6))


class Ssh(Remote):
    async def _check(self) -> None:
        (await self._session(None, "check")).close()

    async def _root(self, task: Task) -> str:
        session = await self._session(task, "check")
        session.close()
        return session.root

    async def _reach(self, task: Task, site: Site, run: str, verb: str) -> Session:
        return await self._session(task, verb)

    async def _find(self, task: Task, site: Site) -> Session | None:
        return await self._session(task, "serve") if site.copied else None

    async def _discard(self, task: Task, site: Site) -> None:
        await self._clear_out(task, await self._session(task, "serve"))

    def _mend(self) -> str:
        words = ["ssh", *self.table.ssh_options, self.table.ssh or "", self.table.python, "-V"]
        return f"Make `{shlex.join(words)}` work with no prompt, for the user that runs the server"

    async def _session(self, task: Task | None, verb: str) -> Session:
        table, host = self.table, self.table.ssh or ""
        root = table.folder or _FOLDER
        if task and task.workspace:  # Its agent's conversation is tied to that path.
            root = task.workspace.path.partition(f"/tasks/{task.id}/")[0]
        far = shlex.join(far_command(table.python, verb, root))
        options = [*table.ssh_options, *(f"-o{option}" for option in _OPTIONS)]
        return await self._open(["ssh", *options, "--", host, f"exec {far}"], _logins[host])
