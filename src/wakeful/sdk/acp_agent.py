"""The agent's side of ACP, over standard input and output."""

import asyncio
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

import acp
from acp import schema

from wakeful import __version__
from wakeful.core import limits
from wakeful.sdk.acp_link import AcpLink
from wakeful.sdk.errors import cause, explain
from wakeful.sdk.journal import Journal
from wakeful.sdk.task import Handler
from wakeful.sdk.turns import Turn

_INTERNAL_ERROR = -32603


async def run(
    handler: Handler, journal: Journal, incoming: BinaryIO, outgoing: BinaryIO, durable: bool
) -> None:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(limits.LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), incoming)
    transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, outgoing)
    transport.set_write_buffer_limits(0)  # A message counts as sent once it has left the process.
    writer = asyncio.StreamWriter(transport, protocol, None, loop)
    await acp.run_agent(cast(acp.Agent, _Agent(handler, journal, durable)), writer, reader)


class _Agent:
    """The journal belongs to the task, so every session of this process is the same one."""

    def __init__(self, handler: Handler, journal: Journal, durable: bool) -> None:
        self._handler = handler
        self._journal = journal
        self._durable = durable
        self._turn: Turn | None = None

    def on_connect(self, client: acp.Client) -> None:
        self._client = client

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        resume = schema.SessionResumeCapabilities() if self._durable else None
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(
                session_capabilities=schema.SessionCapabilities(resume=resume)
            ),
            agent_info=schema.Implementation(name="wakeful.sdk", version=__version__),
        )

    async def new_session(self, **_: Any) -> schema.NewSessionResponse:
        return schema.NewSessionResponse(session_id=secrets.token_hex(8))

    async def resume_session(self, **_: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **meta: Any) -> acp.PromptResponse:
        if self._turn:
            raise acp.RequestError.invalid_request({"details": "A turn is already open"})
        text = "\n\n".join(block.text for block in prompt if block.type == "text")
        task_id = os.environ.get("WAKEFUL_TASK", session_id)
        link = AcpLink(self._client, session_id)
        try:
            self._turn = Turn(task_id, self._journal, link, text, meta)
            with _trace_context(meta):
                return acp.PromptResponse(stop_reason=await self._turn.run(self._handler))
        except Exception as error:
            raise acp.RequestError(_INTERNAL_ERROR, explain(cause(error))) from None
        finally:
            self._turn = None

    async def cancel(self, **_: Any) -> None:
        if self._turn:
            self._turn.stop()


@contextmanager
def _trace_context(meta: dict[str, Any]) -> Iterator[None]:
    try:
        from opentelemetry import context
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
    except ImportError:
        yield
        return
    token = context.attach(TraceContextTextMapPropagator().extract(meta))
    try:
        yield
    finally:
        context.detach(token)
