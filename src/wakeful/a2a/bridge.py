"""One prompt, as one remote task: sent once, followed to its end, and canceled with ours."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass

from a2a import types
from a2a.types import TaskState
from a2a.utils.errors import A2AError, TaskNotCancelableError, TaskNotFoundError

from wakeful.a2a.content import files_of, text_of
from wakeful.a2a.follow import ENDED, Follower, Status, status_of
from wakeful.a2a.remote import Remote, Settings, may_have_arrived
from wakeful.sdk import Declined, Failure, Task

_CANCEL_SECONDS = 1.5  # wakeful ends this process two seconds after a cancel.
_ENDINGS: dict[int | None, tuple[str, str]] = {
    TaskState.TASK_STATE_FAILED: ("remote_failed", "The remote task failed"),
    TaskState.TASK_STATE_REJECTED: ("remote_rejected", "The remote agent rejected the task"),
    TaskState.TASK_STATE_CANCELED: ("remote_canceled", "The remote task was canceled"),
    None: ("remote_lost", "The remote agent no longer knows the task"),
}


@dataclass(frozen=True)
class Receipt:
    context: str
    task: str | None
    """None where the agent replied with a plain message."""


async def relay(settings: Settings, task: Task, prompt: str) -> None:
    remote = Remote(settings, task.traceparent)
    async with remote.http:
        exchange = _Exchange(task, remote)
        try:
            await task.step(f"Consult {settings.url.host}", exchange.run, prompt, attempts=1)
        except (asyncio.CancelledError, Declined) as error:
            if task.stopping or isinstance(error, Declined):
                await exchange.call_off()
            raise


class _Exchange:
    def __init__(self, task: Task, remote: Remote) -> None:
        self._task = task
        self._remote = remote
        self._open: str | None = None
        """The remote task, until it has ended."""
        self._unsent: set[str] = set()
        """Ids of the messages that this process knows not to have arrived."""
        self._sending = False

    async def run(self, prompt: str) -> None:
        task, text, status = self._task, prompt, None
        while True:
            message = types.Message(
                message_id=await task.step(
                    "Connect to the remote agent", self._connect, kind="fetch"
                ),
                context_id=task.memory.get("context"),
                task_id=self._open,
                role=types.Role.ROLE_USER,
                parts=[types.Part(text=text)],
            )
            receipt: Receipt = await task.step("Send the message", self._send, message, status)
            task.memory["context"], self._open = receipt.context, receipt.task
            if receipt.task is None:
                return
            follower = Follower(task, self._remote, receipt.task, message.message_id, status)
            status = await task.step("Wait for the remote task", follower.follow, attempts=1)
            if status.state is None or status.state in ENDED:
                self._open = None
                break
            text = await self._ask(status)
        if status.state in _ENDINGS:
            code, what = _ENDINGS[status.state]
            reason = ": ".join(filter(None, (what, status.text)))
            raise Failure(reason, code, afresh=True)

    async def _connect(self) -> str:
        """Returns the next message's id, which is thereby recorded before the message leaves."""
        try:
            await self._remote.connect()
        except (A2AError, ValueError) as error:
            raise Failure(str(error), "remote_unavailable") from None
        self._unsent.add(message_id := str(uuid.uuid4()))
        return message_id

    async def _send(self, message: types.Message, answering: Status | None) -> Receipt:
        if answering:
            if not await self._still_asks(message, answering):
                return Receipt(message.context_id, message.task_id)
        elif message.message_id not in self._unsent:
            if found := await self._remote.find(message):
                return Receipt(found.context_id, found.id)
            await self._task.ask(
                "The message may already have reached the remote agent. Send it again?",
                ["Send it again"],
                detail="The agent lists no task for it. Skip to leave it as it is.",
            )
        self._unsent.discard(message.message_id)
        self._sending = True
        try:
            reply = await self._remote.send(message)
        except (A2AError, Failure) as error:
            if not may_have_arrived(error):
                self._unsent.add(message.message_id)
                self._sending = False
            raise
        self._sending = False
        if isinstance(reply, types.Task):
            return Receipt(reply.context_id, reply.id)
        await self._task.say(text_of(reply.parts))
        attached = types.Artifact(parts=[part for part in reply.parts if part.HasField("raw")])
        for name, file in files_of([attached]).items():
            await self._task.artifact(name, file.content, final=True, media_type=file.media_type)
        return Receipt(reply.context_id or message.context_id, message.task_id or None)

    async def _still_asks(self, answer: types.Message, question: Status) -> bool:
        """It may have had this answer before a crash, or have gone on without one."""
        try:
            remote_task = await self._remote.fetch(answer.task_id)
        except TaskNotFoundError:
            return False
        has_it = any(known.message_id == answer.message_id for known in remote_task.history)
        return status_of(remote_task) == question and not has_it

    async def _ask(self, status: Status) -> str:
        if status.state == TaskState.TASK_STATE_INPUT_REQUIRED:
            return await self._task.ask(status.text.strip() or "The remote agent needs your input")
        # A choice and not a text, since an answer is recorded and so is no place for a secret.
        question = "The remote agent needs you to authorise it"
        return await self._task.ask(question, ["I have done so"], detail=status.text or None)

    async def call_off(self) -> None:
        if self._open:
            with suppress(A2AError, Failure, TimeoutError):
                async with asyncio.timeout(_CANCEL_SECONDS):
                    if await self._cancel(self._open):
                        return
        if self._open or self._sending:
            await self._task.say(
                "The remote agent did not confirm the stop, and may still be at work."
            )

    async def _cancel(self, task_id: str) -> bool:
        try:
            remote_task = await self._remote.cancel(task_id)
        except TaskNotCancelableError:
            remote_task = await self._remote.fetch(task_id)
        if remote_task.status.state == TaskState.TASK_STATE_COMPLETED:
            await self._task.say("The remote task had already finished.")
        return remote_task.status.state in ENDED
