"""One turn: deciding whether a prompt is new work or cut-off work, and running the handler."""

import asyncio
import inspect
import traceback
from typing import Any, Literal

from wakeful.sdk.errors import Declined, Failure, cause, explain
from wakeful.sdk.journal import Journal
from wakeful.sdk.link import Link
from wakeful.sdk.questions import take_late_answer
from wakeful.sdk.task import Handler, Task
from wakeful.sdk.work import Job, Work


class Turn:
    """`meta` is the prompt's `_meta`."""

    def __init__(
        self, task_id: str, journal: Journal, link: Link, prompt: str, meta: dict[str, Any]
    ) -> None:
        given = meta.get("wakeful") or {}
        self._work = Work(_job(journal, prompt, given), journal, link)
        self._task = Task(task_id, self._work, meta.get("traceparent"))
        self._running: asyncio.Task[None] | None = None
        for told in given.get("answers") or ():
            take_late_answer(journal, told)

    async def run(self, handler: Handler) -> Literal["end_turn", "cancelled"]:
        """Raises what the handler raises."""
        journal = self._work.journal
        running = self._running = asyncio.create_task(self._handle(handler))
        try:
            await asyncio.wait([running])
        finally:
            if running.cancel():
                await asyncio.wait([running])
            await self._work.end()
            journal.put("memory", self._task.memory)
        if running.cancelled() or self._work.stopping:
            return "cancelled"
        if error := running.exception():
            self._work.prepare_retry(cause(error))
            traceback.print_exception(error)
            raise error
        journal.put("finished", True)
        return "end_turn"

    def stop(self) -> None:
        if self._running and not self._work.stopping:
            self._work.stopping = True
            self._running.cancel()

    async def _handle(self, handler: Handler) -> None:
        try:
            running = handler(self._task, self._work.job.prompt)
            if not inspect.isawaitable(running):
                raise TypeError("The handler must be defined with `async def`")
            await running
        except Exception as raised:
            if not isinstance(error := cause(raised), Declined):
                raise
            await self._task.say(f"{explain(error)}, so I stopped. Send a message to start again.")


def _job(journal: Journal, prompt: str, meta: dict[str, Any]) -> Job:
    job: Job | None = journal.get("job")
    if meta.get("purpose") in ("continue", "answer"):
        original = meta.get("prompt") or (job and job.prompt)
        if not original:
            raise Failure("The prompt was lost before the agent could save it. Send it again")
        if job and job.prompt == original:
            return job
        prompt = original
    elif job and job.prompt == prompt and not journal.get("finished"):
        return job  # Sent again after a cut. As new work, it would repeat finished effects.
    memory = journal.get("memory")
    if memory is None:
        memory = job.memory if job else {}
    job = Job(prompt, job.number + 1 if job else 1, memory)
    journal.clear()
    journal.put("job", job)
    return job
