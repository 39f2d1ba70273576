"""The calls in which an agent waits on a person, and the replies that end them."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from wakeful.core.problems import Problem
from wakeful.core.questions import spoken
from wakeful.core.requests import Response
from wakeful.drivers.acp import forms, mcp, wire
from wakeful.drivers.signals import Send


class Choice(Struct, rename="camel"):
    option_id: str
    name: str = ""
    kind: str = ""


class Ask(Struct, omit_defaults=True):
    rpc: wire.RpcId
    way: Literal["permission", "form", "link", "qwen", "step", "call", "tool"]
    tool_call: str | None = None
    choices: list[Choice] = []
    fields: list[forms.Field] = []
    description: str | None = None
    declared: Any = None
    channel: int = 0
    at: datetime | None = None
    """When a tool was called, for which the agent will not wait long."""

    def choice(self, kind: str) -> str | None:
        """By kind, never by id or position: a wider grant can come first."""
        return next((choice.option_id for choice in self.choices if choice.kind == kind), None)

    def reply(self, response: Response | None) -> Send:
        """None says that the wait is over with no response."""
        return Send(wire.reply(self.rpc, self._result(response)).data, self.channel)

    def outcome(self, result: dict[str, Any] | Problem) -> Send:
        """For a call that wakeful answers by itself."""
        if self.channel:
            failed = isinstance(result, Problem)
            told = mcp.result(result.detail if isinstance(result, Problem) else result, failed)
            return Send(wire.reply(self.rpc, told).data, self.channel)
        if isinstance(result, Problem):
            return wire.refuse(
                self.rpc, wire.INVALID_PARAMS, result.detail, data={"code": result.code}
            )
        return wire.reply(self.rpc, result)

    def _tool_result(self, response: Response | None) -> str:
        if not self.fields:
            return mcp.NOT_FINISHED
        question = self.fields[0].question
        if response and response.answers:
            return f"The user answered: {spoken(question, response.answers[question.id])}"
        return mcp.SKIPPED if response and response.skip else mcp.NO_ANSWER_YET

    def _result(self, response: Response | None) -> dict[str, Any]:
        if self.way == "tool":
            return mcp.result(self._tool_result(response))
        if self.way == "call":
            return {}
        if self.way == "step":
            return {"decision": response.decision if response else "cancel"}
        if self.way in ("form", "link"):
            if response is None or response.answers is None:
                return {"action": "decline" if response else "cancel"}
            if self.way == "link":
                return {"action": "accept"}
            return {
                "action": "accept",
                "content": forms.form_content(self.fields, response.answers),
            }
        if response is None:
            return _outcome(None)
        if response.answers is not None:
            answers = forms.qwen_answers(self.fields, response.answers)
            return _outcome(self.choice("allow_once")) | {"answers": answers}
        if response.decision == "approve":
            return _outcome(response.grant or self.choice("allow_once"))
        return _outcome(self.choice("reject_once"))


def _outcome(option: str | None) -> dict[str, Any]:
    if option is None:
        return {"outcome": {"outcome": "cancelled"}}
    return {"outcome": {"outcome": "selected", "optionId": option}}
