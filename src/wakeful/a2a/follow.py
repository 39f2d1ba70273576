"""Following a remote task. Only a fetch says what is true; its stream just says when to fetch."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from a2a import types
from a2a.types import TaskState
from a2a.utils.errors import A2AError, TaskNotFoundError

from wakeful.a2a.content import File, files_of, text_of
from wakeful.a2a.remote import Remote
from wakeful.sdk import Failure, Task

WAITING = (TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED)
ENDED = (
    TaskState.TASK_STATE_COMPLETED,
    TaskState.TASK_STATE_FAILED,
    TaskState.TASK_STATE_CANCELED,
    TaskState.TASK_STATE_REJECTED,
)
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0
_SECONDS_BETWEEN_DRAFTS = 5


@dataclass(frozen=True)
class Status:
    state: int | None
    """None if the agent no longer knows the task."""
    text: str = ""
    mark: str = ""
    """Tells one question from the next."""


def status_of(remote_task: types.Task) -> Status:
    status = remote_task.status
    mark = status.message.message_id or str(status.timestamp)
    return Status(status.state, text_of(status.message.parts), mark)


class Follower:
    """Follows from the message `sent` until the task ends or asks something new."""

    def __init__(
        self, task: Task, remote: Remote, task_id: str, sent: str, answered: Status | None
    ) -> None:
        self._task = task
        self._remote = remote
        self._task_id = task_id
        self._sent = sent
        self._answered = answered if answered and answered.mark else None
        self._said = {answered.mark} if answered else set()
        self._drafts: dict[str, File] = {}
        self._next_draft = 0.0

    async def follow(self) -> Status:
        bell = asyncio.Event()
        stream: asyncio.Task[None] | None = None
        pause = _SHORTEST_PAUSE
        try:
            while remote_task := await self._fetch():
                status = status_of(remote_task)
                await self._show(remote_task)
                if status.state in (*WAITING, *ENDED) and status != self._answered:
                    return status
                if stream is None or stream.done():
                    stream = asyncio.create_task(self._remote.ring(self._task_id, bell))
                await asyncio.sleep(_SHORTEST_PAUSE)  # A burst of events makes one fetch.
                with suppress(TimeoutError):
                    await asyncio.wait_for(bell.wait(), pause)
                bell.clear()
                pause = min(pause * 1.5, _LONGEST_PAUSE)
            return Status(None)
        finally:
            if stream:
                stream.cancel()

    async def _fetch(self) -> types.Task | None:
        deadline = time.monotonic() + self._remote.timeout
        pause = _SHORTEST_PAUSE
        while True:
            try:
                return await self._remote.fetch(self._task_id)
            except TaskNotFoundError:
                return None
            except A2AError as error:
                if time.monotonic() > deadline:
                    reason = (
                        f"{self._remote.name} does not answer, and its task may still be running. "
                        f"A retry looks again, and sends nothing. {error}"
                    )
                    raise Failure(reason, "remote_unreachable") from None
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    async def _show(self, remote_task: types.Task) -> None:
        status = remote_task.status
        completed = status.state == TaskState.TASK_STATE_COMPLETED
        settled = status.state in (*WAITING, *ENDED)
        ids = [message.message_id for message in remote_task.history]
        start = ids.index(self._sent) if self._sent in ids else 0
        messages = [*remote_task.history[start:], status.message]
        if settled and not completed:  # It is shown as the question, or as the failure's reason.
            self._said.add(status.message.message_id)
        for message in messages:
            if message.role == types.Role.ROLE_AGENT and message.message_id not in self._said:
                self._said.add(message.message_id)
                if text := text_of(message.parts):
                    await self._task.say(text)

        files = files_of(remote_task.artifacts)
        if settled or (files != self._drafts and time.monotonic() >= self._next_draft):
            for name, file in files.items():
                if completed or file != self._drafts.get(name):
                    await self._task.artifact(
                        name, file.content, final=completed, media_type=file.media_type
                    )
            self._drafts, self._next_draft = files, time.monotonic() + _SECONDS_BETWEEN_DRAFTS
        if completed and not status.message.parts:  # Many agents reply only with an artifact.
            texts = [file.content for file in files.values() if isinstance(file.content, str)]
            await self._task.say("\n\n".join(texts) or f"{self._remote.name} has finished.")
