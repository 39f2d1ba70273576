"""Tool calls: merging an agent's updates by id, and passing on only what is new."""

import hashlib
import re
import shlex
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from wakeful.core.diffs import Diff, make_diff
from wakeful.core.facts import ToolCall, ToolStatus
from wakeful.core.proposals import Proposal
from wakeful.drivers.acp.wire import Update, content_text, dig, storable, words

_STATUSES: dict[str | None, ToolStatus] = {
    "pending": "pending",
    "in_progress": "in_progress",
    "completed": "completed",
    "failed": "failed",
}
_OPEN = ("pending", "in_progress")
_OPEN_KEPT = 1000
_FINISHED_KEPT = 16
_HELD_BYTES = 1 << 17
_FENCED = re.compile(r"(`{3,})\w*\n(.*)\n\1\n?", re.DOTALL)


class Call(Struct, omit_defaults=True, gc=False):
    title: str | None = None
    kind: str | None = None
    status: ToolStatus | None = None
    locations: tuple[str, ...] | None = None
    # Kept only while the call is open, for a permission request that gives nothing but its id.
    input: Any = None
    diffs: tuple[Diff, ...] = ()
    size: int = 0
    # Of the rest a fingerprint is enough to tell whether it has changed.
    input_mark: str = ""
    diffs_mark: str = ""
    output_mark: str = ""
    output_length: int = 0
    streamed: dict[str, str] | None = None

    @property
    def incomplete(self) -> bool:
        return bool(
            (self.input_mark and self.input is None) or (self.diffs_mark and not self.diffs)
        )


class Calls(Struct):
    open: dict[str, Call] = {}
    finished: dict[str, Call] = {}
    """The last few, since some agents send a finished call again."""
    stopping: bool = False

    def streamed(self, call_id: str, update: Update) -> ToolCall | None:
        """Merge one of the agent's updates, less what it only repeats.

        A permission request may word a call differently from the updates around it, and a
        repeat of those must not look like a change to the proposal.
        """
        known = self.open.get(call_id)
        if known is None and update.status == "completed":
            return self.merge(call_id, update)
        before = (known and known.streamed) or {}
        marks = _marks(update)
        repeated: dict[str, Any] = {
            name: None for name, now in marks.items() if before.get(name) == now
        }
        if "content" in repeated:
            repeated["content"] = [x for x in update.content if dig(x, "type") != "diff"]
        change = self.merge(call_id, msgspec.structs.replace(update, **repeated))
        if call_id in self.open:
            self.open[call_id].streamed = before | marks
        return change

    def merge(self, call_id: str, update: Update) -> ToolCall | None:
        """Take in an update, and return what it changed."""
        known = self.open.pop(call_id, None) or self.finished.pop(call_id, None)
        status = _STATUSES.get(update.status)
        if known is None or (update.session_update == "tool_call" and _reused(known, status)):
            known = Call()
            status = status or "pending"
        if known.status == "denied":
            status = None  # Some agents call a refused command completed.
        elif status == "completed" and _failed(update):
            status = "failed"
        elif status == "completed" and self.stopping:
            status = "unknown"  # Some call a canceled one completed, too.

        new: dict[str, Any] = {}
        if update.title and update.title != known.title:
            new["title"] = known.title = update.title
        declared = dig(update.meta, "wakeful")
        kind = "validate" if dig(declared, "validates") is True else update.kind
        if kind and kind != known.kind:
            new["kind"] = known.kind = kind
        if type(attempt := dig(declared, "attempt")) is int and 0 < attempt < 1 << 31:
            new["attempt"] = attempt
        if status and status != known.status:
            new["status"] = known.status = status
        if update.locations and (paths := _paths(update)) != known.locations:
            new["locations"] = known.locations = paths
        if update.raw_input:
            _merge_input(known, update, new)
        if update.content or update.raw_output or update.meta:
            _merge_content(known, update, new)
        if known.status in _OPEN and ("input" in new or "diffs" in new):
            known.size = len(msgspec.json.encode((known.input, known.diffs)))
        self._keep(call_id, known)
        return ToolCall(call_id, **new) if new else None

    def set_status(self, call_id: str, status: ToolStatus) -> list[ToolCall]:
        known = self.open.pop(call_id, None)
        if known is None:
            return []
        changed, known.status = known.status != status, status
        self._keep(call_id, known)
        return [ToolCall(call_id, status=status)] if changed else []

    def lighten(self) -> None:
        """Let go of all but the newest input and diffs: every commit rewrites what is held."""
        held = 0
        for call in reversed(self.open.values()):
            held += call.size
            if call.size and held > _HELD_BYTES:
                call.input, call.diffs, call.size = None, (), 0

    def recall(self, call_id: str, earlier: Iterable[ToolCall]) -> None:
        """Take back what was let go of. `earlier` is the recorded calls, newest first."""
        call = self.open.get(call_id)
        updates = (update for update in earlier if update.id == call_id)
        while call and call.incomplete and (update := next(updates, None)):
            call.input = update.input if call.input is None else call.input
            call.diffs = call.diffs or update.diffs or ()
            call.size = _HELD_BYTES + 1

    def close(self) -> list[ToolCall]:
        """The turn is over: how a call that is still open ended is not known."""
        facts = [ToolCall(call_id, status="unknown") for call_id in self.open]
        self.open.clear()
        self.stopping = False
        return facts

    def proposal(self, call_id: str, description: str | None, declared: Any) -> Proposal:
        """`declared` holds what an agent says of its effect under `_meta.wakeful`."""
        call = self.open.get(call_id) or self.finished.get(call_id) or Call()
        fields = dig(declared, "fields")
        return Proposal(
            kind=words(declared, "kind") or call.kind or "other",
            title=call.title or "",
            command=_command(call),
            input=call.input,
            locations=call.locations or (),
            diffs=call.diffs,
            description=description,
            resource=words(declared, "resource"),
            destination=words(declared, "destination"),
            scope=words(declared, "scope"),
            fields=fields if isinstance(fields, dict) else None,
            effect=words(declared, "effect"),
            irreversible=dig(declared, "irreversible") is True,
        )

    def _keep(self, call_id: str, call: Call) -> None:
        if call.status in _OPEN:
            kept, most = self.open, _OPEN_KEPT
        else:
            kept, most = self.finished, _FINISHED_KEPT
            call.input, call.diffs, call.streamed = None, (), None
        kept[call_id] = call
        if len(kept) > most:
            del kept[next(iter(kept))]


def _marks(update: Update) -> dict[str, str]:
    """Fingerprints of the parts of an update that a proposal is bound to."""
    parts = {"raw_input": update.raw_input, "locations": _paths(update), "content": _diffs(update)}
    return {name: mark(storable(part)) for name, part in parts.items() if part}


def text_of(update: Update) -> str:
    blocks = update.content if isinstance(update.content, list) else []
    text = "\n".join(filter(None, (content_text(dig(block, "content")) for block in blocks)))
    # Output is shown as plain text, and a closing fence would hide that it only grew.
    return fenced[2] if (fenced := _FENCED.fullmatch(text)) else text


def _reused(known: Call, status: ToolStatus | None) -> bool:
    """Some models number their calls from zero in every reply."""
    return known.status not in _OPEN and (status is None or status in _OPEN)


def _failed(update: Update) -> bool:
    return update.raw_output is not None and bool(dig(update.raw_output, "metadata", "exit"))


def _paths(update: Update) -> tuple[str, ...]:
    return tuple(filter(None, (words(place, "path") for place in update.locations or ())))


def _diffs(update: Update) -> list[Any]:
    blocks = update.content if isinstance(update.content, list) else []
    return [
        [words(block, "path") or "", dig(block, "oldText"), words(block, "newText") or ""]
        for block in blocks
        if dig(block, "type") == "diff"
    ]


def mark(value: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=12).hexdigest()


def _merge_input(call: Call, update: Update, new: dict[str, Any]) -> None:
    call.input = storable(update.raw_input)
    if (now := mark(call.input)) != call.input_mark:
        call.input_mark = now
        new["input"] = call.input


def _merge_content(call: Call, update: Update, new: dict[str, Any]) -> None:
    if (diffs := _diffs(update)) and (now := mark(storable(diffs))) != call.diffs_mark:
        call.diffs_mark = now
        new["diffs"] = call.diffs = tuple(
            make_diff(path, old if isinstance(old, str) else None, text)
            for path, old, text in diffs
        )
    if more := words(update.meta, "terminal_output_delta", "data"):
        new["more"] = more
        call.output_length += len(more)
        return
    raw = update.raw_output
    text = text_of(update) or words(raw) or words(raw, "output") or words(raw, "formatted_output")
    if not text and raw and not call.output_length and not call.diffs_mark:
        text = msgspec.json.encode(storable(raw)).decode()
    if not text:
        return
    if not call.output_length or mark(text[: call.output_length]) != call.output_mark:
        new["output"] = text
    elif len(text) > call.output_length:
        new["more"] = text[call.output_length :]
    call.output_mark, call.output_length = mark(text), len(text)


def _command(call: Call) -> str | None:
    command = dig(call.input, "command") or dig(call.input, "cmd")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return shlex.join(command)
    return command if isinstance(command, str) and call.kind in ("execute", None) else None
