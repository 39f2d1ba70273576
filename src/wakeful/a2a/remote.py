"""Requests to the remote agent."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientCallContext, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientError
from a2a.utils.errors import A2AError, InternalError, InvalidAgentResponseError

from wakeful.core.text import one_line, parse_duration
from wakeful.sdk import Failure

# An agent that answers with a plain message, and no task, says nothing until it has finished.
_SEND_TIMEOUTS = 10


@dataclass(frozen=True)
class Settings:
    url: httpx.URL
    timeout: float
    credentials: dict[str, str] = field(repr=False)


def read_settings(address: str, environment: Mapping[str, str]) -> Settings:
    """Raises ValueError."""
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("A remote agent's address must look like https://agent.example.com")
    if url.userinfo:
        raise ValueError("Give a remote agent's credentials as A2A_TOKEN, and not in its address")
    credentials = {}
    if token := environment.get("A2A_TOKEN", "").strip():
        if not re.fullmatch(r"[\x20-\x7e]+", token):  # An error from httpx would quote it.
            raise ValueError("A2A_TOKEN holds characters that a header cannot")
        header = environment.get("A2A_TOKEN_HEADER")
        credentials = {header: token} if header else {"Authorization": f"Bearer {token}"}
    try:
        timeout = parse_duration(environment.get("A2A_TIMEOUT", "30s"))
    except ValueError as error:
        raise ValueError(f"A2A_TIMEOUT: {error}") from None
    return Settings(url, timeout, credentials)


class Remote:
    def __init__(self, settings: Settings, traceparent: str | None) -> None:
        self.name = settings.url.host
        self.timeout = settings.timeout
        self._settings = settings
        self._client: Client | None = None
        self._streams = False
        self.http = httpx.AsyncClient(
            timeout=settings.timeout,
            headers={"traceparent": traceparent} if traceparent else {},
            event_hooks={"request": [self._sign]},
        )

    async def _sign(self, request: httpx.Request) -> None:
        """The card says where requests go, but it does not get to say who has the token."""
        credentials, ours, asked = self._settings.credentials, self._settings.url, request.url
        if credentials and (asked.scheme, asked.netloc) != (ours.scheme, ours.netloc):
            reason = (
                f"The agent's card points to {asked.scheme}://{asked.netloc.decode()}, and "
                "A2A_TOKEN is sent only to the address in the config"
            )
            raise Failure(reason, "remote_elsewhere", final=True)
        request.headers.update(credentials)

    async def connect(self) -> Client:
        if self._client is None:
            card = await A2ACardResolver(self.http, str(self._settings.url)).get_agent_card()
            config = ClientConfig(
                httpx_client=self.http,
                streaming=False,
                polling=True,
                supported_protocol_bindings=["JSONRPC", "HTTP+JSON"],
            )
            self._client = ClientFactory(config).create(card)
            self._listener = ClientFactory(replace(config, streaming=True)).create(card)
            self._streams = card.capabilities.streaming
            self.name = one_line(card.name, 80) or self.name
        return self._client

    async def send(self, message: types.Message) -> types.Task | types.Message:
        """Returns as soon as the agent has a task, so that its id can be recorded."""
        client = await self.connect()
        context = ClientCallContext(timeout=self.timeout * _SEND_TIMEOUTS)
        request = types.SendMessageRequest(message=message)
        [reply] = [reply async for reply in client.send_message(request, context=context)]
        return reply.task if reply.HasField("task") else reply.message

    async def fetch(self, task_id: str) -> types.Task:
        client = await self.connect()
        return await client.get_task(types.GetTaskRequest(id=task_id))

    async def find(self, message: types.Message) -> types.Task | None:
        """The task that a message started, if it is a recent one and the agent lists its tasks."""
        client = await self.connect()
        request = types.ListTasksRequest(context_id=message.context_id, page_size=100)
        with suppress(A2AError, NotImplementedError):
            recent: list[types.Task] = list((await client.list_tasks(request)).tasks)
            for task in recent:
                if any(known.message_id == message.message_id for known in task.history):
                    return task
        return None

    async def cancel(self, task_id: str) -> types.Task:
        client = await self.connect()
        return await client.cancel_task(types.CancelTaskRequest(id=task_id))

    async def ring(self, task_id: str, bell: asyncio.Event) -> None:
        """Set `bell` at each event of the task's stream. How the stream ends means nothing."""
        if self._streams:
            with suppress(Exception):
                async for _ in self._listener.subscribe(types.SubscribeToTaskRequest(id=task_id)):
                    bell.set()


def may_have_arrived(error: BaseException) -> bool:
    """False only where a request is known to have been turned away."""
    cause = error.__cause__
    if isinstance(cause, httpx.HTTPStatusError):
        return cause.response.is_server_error and cause.response.status_code != 503
    if isinstance(error, Failure) or isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
        return False
    unclear = A2AClientError | InternalError | InvalidAgentResponseError
    return isinstance(error, unclear) or not isinstance(error, A2AError)
