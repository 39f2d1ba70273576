"""Keepers in Pods, one a run, reached through the user's own `kubectl`.

When a run's Pod has gone and its files are on a volume, a second Pod with no agent reads them.
"""

import asyncio
import contextlib
import json
import os
import re

from wakeful.config import KubernetesConfig
from wakeful.core.problems import Problem
from wakeful.core.task import Task
from wakeful.keeper.remote_copy import HOME
from wakeful.supervisor.runners import pods
from wakeful.supervisor.runners.base import Interrupted, Waiting
from wakeful.supervisor.runners.copies import Copies
from wakeful.supervisor.runners.pods import Pod
from wakeful.supervisor.runners.remote import Gone, Remote
from wakeful.supervisor.runners.session import Program, Session, far_command
from wakeful.supervisor.runners.sites import Site, Trace

_CALL_SECONDS = 20
_REFUSAL = re.compile(r"Error from server \((?:Forbidden|Invalid|BadRequest|NotFound)\)|is invalid")
_NEEDED = (("get", "pods"), ("delete", "pods"), ("create", "pods", "--subresource=exec"))


class Kubernetes(Remote):
    @property
    def _given(self) -> KubernetesConfig:
        assert self.table.kubernetes
        return self.table.kubernetes

    async def _check(self) -> None:
        site = Site(context=self._given.context, namespace=self._given.namespace)
        trial = pods.manifest(self.table, "wakeful-check", "check", self._given.volume, "c", False)
        with contextlib.suppress(Waiting):  # A full quota is no fault.
            await self._create(site, trial, "--dry-run=server")
        answers = await asyncio.gather(
            *(self._kubectl(site, "auth", "can-i", *need, ok=(0, 1)) for need in _NEEDED)
        )
        for need, answer in zip(_NEEDED, answers, strict=True):
            if not answer.startswith(b"yes"):
                detail = f"kubectl may not {' '.join(need).replace(' --subresource=', '/')}"
                raise Problem("forbidden", detail, mend=self._mend())

    async def _root(self, task: Task) -> str:
        return pods.ROOT

    def _variables(self, folder: str) -> dict[str, str]:
        return {"HOME": f"{folder}/{HOME}"}  # Agents keep their conversations there.

    def _lasting(self, site: Site) -> bool:
        return site.volume is not None

    def _mend(self) -> str:
        return "Check the runner's table, and that its kubeconfig has the role in docs/runners.md"

    async def _provide(self, task: Task, site: Site, run: str) -> Session:
        name = _name(run)
        if run not in site.runs:
            if not site.used:
                await self._pin(site)
            site.runs[run] = Trace()
            await self.sites.save(task.id, site)
        trace = site.runs[run]
        try:
            pod = await self._get(site, name)
        except OSError as error:
            if trace.uid is None:
                raise
            raise Waiting("the cluster cannot be reached") from error  # Keep its place in line.
        if trace.uid is None:
            manifest = pods.manifest(self.table, name, task.id, site.volume, run, whole=False)
            pod = pod or await self._create(site, manifest)
            trace.uid = pod.uid
            await self.sites.save(task.id, site)
        if pod is None or pod.uid != trace.uid or pod.deleted or pod.state == "ended":
            raise Interrupted
        return await self._enter(site, name, pod, "serve")

    async def _reach(self, task: Task, site: Site, run: str, verb: str) -> Session:
        if site.context is None:
            await self._pin(site)
        pod, uid = await self._get(site, _name(run)), site.runs.get(run, Trace()).uid
        if pod and uid not in (None, pod.uid):
            pod = None
        how = f"Its Pod ended ({pod.reason})" if pod and pod.reason else "Its Pod was deleted"
        if pod and pod.state in ("running", "pending"):
            session = await self._enter(site, _name(run), pod, verb)
            session.outside = how if pod.deleted else None
        elif site.volume:
            session = await self._visit(task, site, _reader(run), verb)
            session.outside = how
        else:
            raise Gone(how)
        return session

    async def _save(self, task: Task, site: Site, session: Session) -> None:
        copies = Copies(self._home, task)
        await copies.bring_back(session)
        if site.volume is None:
            await copies.keep_state(session)

    async def _release(self, task: Task, site: Site, run: str) -> None:
        await self._delete(site, _name(run), *([_reader(run)] if site.volume else []))

    async def _find(self, task: Task, site: Site) -> Session | None:
        """With no Pod there is nothing new, since each is emptied before it is deleted."""
        for run, trace in site.runs.items():
            if trace.host and not trace.saved:
                with contextlib.suppress(Gone):  # Removing the run reports it.
                    return await self._reach(task, site, run, "serve")
        return None

    async def _discard(self, task: Task, site: Site) -> None:
        name = _name(f"{task.id}-discard")
        session = await self._visit(task, site, name, "serve", whole=True)
        try:
            await self._clear_out(task, session, root_too=True)
        finally:
            await self._delete(site, name)

    async def _pin(self, site: Site) -> None:
        given = self._given
        site.context, site.namespace, site.volume = given.context, given.namespace, given.volume
        if not (site.context and site.namespace):
            # Inside a cluster there may be no kubeconfig, and then nothing to switch.
            wanted = "jsonpath={.contexts[0].name}\n{.contexts[0].context.namespace}"
            found = await self._kubectl(site, "config", "view", "--minify", "-o", wanted, ok=(0, 1))
            context, _, namespace = found.decode().partition("\n")
            site.context = site.context or context
            site.namespace = site.namespace or namespace or ("default" if context else None)

    async def _visit(
        self, task: Task, site: Site, name: str, verb: str, whole: bool = False
    ) -> Session:
        """A session in a Pod that has the volume and no agent."""
        manifest = pods.manifest(self.table, name, task.id, site.volume, None, whole)
        pod = await self._get(site, name) or await self._create(site, manifest)
        if pod.deleted or pod.state in ("ended", "broken"):
            await self._delete(site, name)
            if pod.state != "broken":
                raise Waiting("the Pod that reads its volume is being replaced")
        root = f"{pods.ROOT}/{task.id}" if whole else pods.ROOT
        return await self._enter(site, name, pod, verb, root)

    async def _enter(
        self, site: Site, name: str, pod: Pod, verb: str, root: str = pods.ROOT
    ) -> Session:
        if pod.state == "pending":
            raise Waiting(pod.reason)
        if pod.state != "running":
            raise Problem("temporarily_unavailable", pod.reason)
        far = far_command(self.table.python, verb, root)
        words = ("exec", "--stdin", "--container", pods.CONTAINER, name, "--", *far)
        return await self._open(self._command(site, *words))

    async def _get(self, site: Site, name: str) -> Pod | None:
        found = await self._kubectl(site, "get", "pod", name, "--ignore-not-found", "-o", "json")
        return pods.read(json.loads(found)) if found.strip() else None

    async def _create(self, site: Site, manifest: pods.Json, *options: str) -> Pod:
        words = ("create", "-f", "-", "-o", "json", *options)
        try:
            return pods.read(json.loads(await self._kubectl(site, *words, given=manifest)))
        except ConnectionError as error:
            if "exceeded quota" in str(error):
                raise Waiting(str(error).rpartition("is forbidden: ")[2]) from None
            if _REFUSAL.search(str(error)):
                detail = f"Kubernetes refused its Pod: {error}"
                raise Problem("invalid_config", detail, mend=self._mend()) from None
            raise

    async def _delete(self, site: Site, *names: str) -> None:
        await self._kubectl(site, "delete", "pod", *names, "--ignore-not-found", "--wait=false")

    async def _kubectl(
        self, site: Site, *words: str, given: object = None, ok: tuple[int, ...] = (0,)
    ) -> bytes:
        program = await Program.start(self._command(site, *words))
        with contextlib.closing(program):
            async with asyncio.timeout(_CALL_SECONDS):
                if given:
                    program.stdin.write(json.dumps(given).encode())
                program.stdin.close()
                output = await program.stdout.read()
                if await program.process.wait() not in ok:
                    raise ConnectionError(await program.complaint())
        return output

    def _command(self, site: Site, *words: str) -> list[str]:
        kubeconfig = self._given.kubeconfig and os.path.expanduser(self._given.kubeconfig)
        options = {"kubeconfig": kubeconfig, "context": site.context, "namespace": site.namespace}
        return ["kubectl", *(f"--{name}={it}" for name, it in options.items() if it), *words]


def _name(run: str) -> str:
    return f"wakeful-{run}"


def _reader(run: str) -> str:
    return f"wakeful-{run}-reader"
