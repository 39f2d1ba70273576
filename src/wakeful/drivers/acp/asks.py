"""The calls in which an agent waits on a person, and the replies that end them."""

from typing import Any, Literal

from msgspec import Struct

from wakeful.core.requests import Response
from wakeful.drivers.acp import forms, wire
from wakeful.drivers.signals import Send


class Choice(Struct, rename="camel"):
    option_id: str
    name: str = ""
    kind: str = ""


class Ask(Struct, omit_defaults=True):
    rpc: wire.RpcId
    way: Literal["permission", "form", "link", "qwen", "step", "call"]
    tool_call: str | None = None
    choices: list[Choice] = []
    fields: list[forms.Field] = []
    description: str | None = None
    declared: Any = None

    def choice(self, kind: str) -> str | None:
        """By kind, never by id or position: a wider grant can come first."""
        return next((choice.option_id for choice in self.choices if choice.kind == kind), None)

    def reply(self, response: Response | None) -> Send:
        """None says that the wait is over with no response."""
        return wire.reply(self.rpc, self._result(response))

    def _result(self, response: Response | None) -> dict[str, Any]:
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
