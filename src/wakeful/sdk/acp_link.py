"""A task's calls, as ACP and wakeful's extensions to it."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

import msgspec
from acp import Client, RequestError, schema

from wakeful.sdk.errors import Failure
from wakeful.sdk.link import Answer, Proposal, Question, StepKind, StepStatus

T = TypeVar("T")
_CHOICES = [
    schema.PermissionOption(option_id="approve", name="Approve", kind="allow_once"),
    schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
]


class AcpLink:
    """Where wakeful ends a wait with no response, the turn is being stopped: that cancels."""

    def __init__(self, client: Client, session: str) -> None:
        self._client = client
        self._session = session
        self._mid_reply = False

    async def say(self, text: str, join: bool) -> None:
        text = f"\n\n{text}" if self._mid_reply and not join else text
        self._mid_reply = True
        chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=_text(text))
        await _sent(self._client.session_update(self._session, chunk))

    async def begin_step(self, step_id: str, title: str, kind: StepKind) -> None:
        self._mid_reply = False
        start = schema.ToolCallStart(
            session_update="tool_call",
            tool_call_id=step_id,
            title=title,
            kind="think" if kind == "validate" else kind,  # ACP has no such kind.
            status="in_progress",
            field_meta={"wakeful": {"validates": True}} if kind == "validate" else None,
        )
        await _sent(self._client.session_update(self._session, start))

    async def update_step(
        self, step_id: str, status: StepStatus, output: str = "", attempt: int | None = None
    ) -> None:
        update = schema.ToolCallProgress(
            session_update="tool_call_update",
            tool_call_id=step_id,
            status=status,
            raw_output=output or None,
            field_meta={"wakeful": {"attempt": attempt}} if attempt else None,
        )
        await _sent(self._client.session_update(self._session, update))

    async def ask(self, question: Question) -> Answer | None:
        field: dict[str, Any] = {"type": "string"}
        if question.options:
            field["enum"] = list(question.options)
        if question.multiple:
            field = {"type": "array", "items": field}
        form = schema.ElicitationSchema.model_validate(
            {
                "type": "object",
                "properties": {"choice": field | {"description": question.detail}},
                "required": ["choice"],
            }
        )
        mode = schema.ElicitationFormSessionMode(session_id=self._session, requested_schema=form)
        reply = await _sent(self._client.create_elicitation(question.prompt, mode))
        if isinstance(reply, schema.AcceptElicitationResponse):
            answer = (reply.content or {})["choice"]
            return answer if isinstance(answer, list) else str(answer)
        if isinstance(reply, schema.DeclineElicitationResponse):
            return None
        raise asyncio.CancelledError

    async def approve(self, step_id: str, proposal: Proposal, note: str | None) -> bool:
        self._mid_reply = False
        declared = msgspec.to_builtins(proposal)
        call = schema.ToolCallUpdate(
            tool_call_id=step_id,
            title=declared.pop("title"),
            kind="other",  # Any other kind would list an effect twice in the task's summary.
            content=[schema.ContentToolCallContent(type="content", content=_text(note or ""))],
            field_meta={"wakeful": declared},
        )
        reply = await _sent(self._client.request_permission(self._session, call, _CHOICES))
        if not isinstance(reply.outcome, schema.AllowedOutcome):
            raise asyncio.CancelledError
        return reply.outcome.option_id == "approve"

    async def notify(self, method: str, **params: Any) -> None:
        await _sent(self._client.ext_notification(f"wakeful/{method}", _given(params)))

    async def call(self, method: str, **params: Any) -> dict[str, Any]:
        try:
            reply = await _sent(self._client.ext_method(f"wakeful/{method}", _given(params)))
        except RequestError as error:
            code = error.data.get("code") if isinstance(error.data, dict) else None
            raise Failure(str(error), code or "refused", final=True) from None
        if not reply:
            raise asyncio.CancelledError
        return reply


async def _sent(exchange: Awaitable[T]) -> T:
    try:
        return await exchange
    except ConnectionError:  # The process is being ended, which is no step's failure.
        raise asyncio.CancelledError from None


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: msgspec.to_builtins(value) for name, value in params.items() if value is not None}
