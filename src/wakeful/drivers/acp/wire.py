"""JSON-RPC lines: reading what agents really write, and writing ours."""

import json
import re
from typing import Any

import msgspec
from msgspec import Struct

from wakeful.core.events import encoder
from wakeful.drivers.signals import Send

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
RpcId = int | str


class Update(Struct, rename="camel", gc=False):
    """Every kind of `session/update` in one struct, so that a line is decoded in one pass."""

    session_update: str = ""
    tool_call_id: str | None = None
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: Any = None
    locations: list[dict[str, Any]] | None = None
    raw_input: Any = None
    raw_output: Any = None
    meta: dict[str, Any] | None = msgspec.field(default=None, name="_meta")
    entries: list[dict[str, Any]] | None = None
    current_mode_id: str | None = None
    config_options: list[dict[str, Any]] | None = None
    cost: dict[str, Any] | None = None
    severity: str | None = None
    description: str | None = None


class _UpdateParams(Struct, gc=False):
    update: Update


class _UpdateLine(Struct, gc=False):
    method: str
    params: _UpdateParams


class Message(Struct):
    id: RpcId | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: Any = None


_decode_update = msgspec.json.Decoder(_UpdateLine).decode
_DEEPEST = 64
_LIKELY_START = re.compile(r'\{\s*"(?:jsonrpc|id|method|result|error|params)"\s*:')
_STARTS_TRIED = 16
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_update(line: bytes) -> Update | None:
    """The quick way, for a well-formed update: nearly every line is one."""
    try:
        message = _decode_update(line)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None
    return message.params.update if message.method == "session/update" else None


def read_messages(line: bytes) -> list[Message | str]:
    """The messages in a line, and the stray text around them.

    A tool that inherits stdout can leave text with no newline right before a message.
    """
    text = line.decode(errors="replace")
    found: list[Message | str] = []
    done = end = failures = 0
    starts = [0] if text.startswith("{") else []
    starts += [match.start() for match in _LIKELY_START.finditer(text, 1)]
    for index, start in enumerate(starts):
        # Each failure can cost the whole line. After many, only its end is tried, where the
        # agent's own message would be.
        if start < end or (failures > _STARTS_TRIED and index < len(starts) - _STARTS_TRIED):
            continue
        try:
            value, end = _lenient.raw_decode(text, start)
            message = msgspec.convert(storable(value), Message) if "jsonrpc" in value else None
        except (ValueError, msgspec.ValidationError, RecursionError):
            message, failures = None, failures + 1
        if message:
            found += [text[done:start], message]
            done = end
    found.append(text[done:])
    return [item for item in found if not isinstance(item, str) or item.strip()]


def _finite(text: str) -> float | None:
    value = float(text)
    return value if abs(value) != float("inf") else None


_lenient = json.JSONDecoder(strict=False, parse_constant=lambda _: None, parse_float=_finite)


def storable(value: Any, depth: int = 0) -> Any:
    """A value that can be stored: no lone surrogates, and not nested without end."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if not isinstance(value, dict | list):
        return value
    if depth > _DEEPEST:
        return "(nested too deeply)"
    if isinstance(value, list):
        return [storable(item, depth + 1) for item in value]
    return {storable(key): storable(item, depth + 1) for key, item in value.items()}


def _line(**message: Any) -> Send:
    return Send(encoder.encode({"jsonrpc": "2.0", **message}) + b"\n")


def call(number: int, method: str, **params: Any) -> Send:
    return _line(id=number, method=method, params=params)


def notify(method: str, **params: Any) -> Send:
    return _line(method=method, params=params)


def reply(to: RpcId, result: dict[str, Any]) -> Send:
    return _line(id=to, result=result)


def refuse(to: RpcId, code: int, message: str, **more: Any) -> Send:
    return _line(id=to, error={"code": code, "message": message, **more})


def dig(value: Any, *keys: str) -> Any:
    """A nested value, or None wherever the agent sent another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def words(value: Any, *keys: str) -> str | None:
    found = dig(value, *keys)
    return found if isinstance(found, str) and found else None


def items(value: Any, *keys: str) -> list[Any]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def content_text(block: Any) -> str:
    """A content block as text. Media is named, not stored."""
    match words(block, "type"):
        case "text":
            return words(block, "text") or ""
        case "resource_link":
            return words(block, "uri") or ""
        case "resource":
            return words(block, "resource", "text") or words(block, "resource", "uri") or ""
        case "image" | "audio" as media:
            return f"[{media}]"
    return ""
