"""The tools that a coding agent is given, as an MCP server whose lines pass through the keeper."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wakeful import __version__
from wakeful.core.events import encoder
from wakeful.core.questions import Option, Question
from wakeful.core.shapes import Name, Prompt, Title
from wakeful.drivers import signals as s
from wakeful.drivers.acp import wire

SERVER = "wakeful"
# Agents drop a tool call after 60 s. Before that they are told to stop waiting.
PATIENCE = timedelta(seconds=45)
LAST_MOMENT = timedelta(seconds=55)
NO_ANSWER_YET = (
    "The user has not answered yet. Do not ask again, and do not guess. End your turn now; the "
    "answer will arrive as the next message."
)
NOT_FINISHED = "The sub-task has not finished yet. Call await_subtask again to go on waiting."
SKIPPED = "The user chose not to answer."
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")


class AskUser(Struct):
    """Ask the user a question and wait for the answer. Use it for a decision that is theirs."""

    question: Prompt
    options: Annotated[list[Title], Meta(max_length=50, description="Choices, if any")] = []
    multiple: Annotated[bool, Meta(description="More than one option may be chosen")] = False

    def asked(self) -> Question:
        options = tuple(Option(str(n), label) for n, label in enumerate(self.options, 1))
        if not options:
            return Question("answer", self.question, "text")
        kind: Literal["choice", "choices"] = "choices" if self.multiple else "choice"
        return Question("answer", self.question, kind, options=options, free_text=True)


class PublishArtifact(Struct):
    """Give the user a named result, such as a report. The same name again makes a new version."""

    name: Annotated[Name, Meta(description="A file name, such as report.md")]
    content: str
    final: Annotated[bool, Meta(description="False for a draft")] = False


class StartSubtask(Struct):
    """Start another agent on a part of the work, in your folder. It sees only the prompt."""

    prompt: Prompt
    agent: Annotated[str, Meta(description="By default, the same agent as you")] = ""
    title: str = ""
    budget: Annotated[float, Meta(ge=0, description="In USD; 0 shares your budget")] = 0


class AwaitSubtask(Struct):
    """Wait for a sub-task to finish, and get its result."""

    id: Name


Arguments = AskUser | PublishArtifact | StartSubtask | AwaitSubtask
TOOLS: dict[str, type[Arguments]] = {
    "ask_the_user": AskUser,
    "publish_artifact": PublishArtifact,
    "start_subtask": StartSubtask,
    "await_subtask": AwaitSubtask,
}
# These reach nothing but the person, so an agent need not ask leave to call them.
HARMLESS = ("ask_the_user", "publish_artifact", "await_subtask")


def as_call(given: PublishArtifact | StartSubtask | AwaitSubtask, key: str) -> s.Call:
    match given:
        case PublishArtifact():
            return s.Publish(given.name, given.content, final=given.final)
        case AwaitSubtask():
            return s.AwaitSubtask(given.id)
        case StartSubtask():
            budget = Decimal(str(given.budget)) or None
            return s.StartSubtask(
                key, given.prompt, given.agent or None, given.title or None, budget
            )


def plain_reply(rpc: wire.RpcId, method: str, params: Any) -> s.Send:
    """For any request but a tool call."""
    if method == "initialize":
        wanted = wire.words(params, "protocolVersion")
        result = {
            "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER, "version": __version__},
        }
        return wire.reply(rpc, result)
    if method == "tools/list":
        return wire.reply(rpc, {"tools": [_describe(name) for name in TOOLS]})
    if method == "ping":
        return wire.reply(rpc, {})
    return wire.refuse(rpc, wire.METHOD_NOT_FOUND, "Method not found")


def arguments(params: Any) -> Arguments:
    """Raises ValueError with words for the model."""
    shape = TOOLS.get(wire.words(params, "name") or "")
    if shape is None:
        raise ValueError(f"There is no such tool; there are {', '.join(TOOLS)}")
    try:
        return msgspec.convert(wire.dig(params, "arguments") or {}, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from None


def result(value: str | dict[str, Any], failed: bool = False) -> dict[str, Any]:
    text = value if isinstance(value, str) else encoder.encode(value).decode()
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _describe(name: str) -> dict[str, Any]:
    (schema,) = msgspec.json.schema_components([TOOLS[name]])[1].values()
    # Only what every model's API takes; the rest is checked when the call arrives.
    fields = {
        field: {key: full[key] for key in ("type", "description") if key in full}
        | ({"items": {"type": "string"}} if "items" in full else {})
        for field, full in schema["properties"].items()
    }
    hints = {
        "readOnlyHint": name in ("ask_the_user", "await_subtask"),
        "destructiveHint": False,
        "openWorldHint": name not in HARMLESS,
    }
    return {
        "name": name,
        "description": schema["description"],
        "inputSchema": {"type": "object", "properties": fields, "required": schema["required"]},
        "annotations": hints,
    }
