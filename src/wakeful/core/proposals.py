"""What an agent asks leave to do, and the digest that binds a decision to exactly that."""

import hashlib
from typing import Any, Literal

import msgspec
import rfc8785

from wakeful.core.diffs import Diff
from wakeful.core.text import visible
from wakeful.core.value import Value

_EXACT_INTEGERS = 2**53 - 1


class Proposal(Value):
    """Holds only what the agent gave."""

    kind: str
    title: str
    command: str | None = None
    input: Any = None
    locations: tuple[str, ...] = ()
    diffs: tuple[Diff, ...] = ()
    description: str | None = None
    resource: str | None = None
    destination: str | None = None
    scope: str | None = None
    fields: dict[str, Any] | None = None
    effect: str | None = None
    irreversible: bool = False


class Line(Value):
    """One labelled part of a proposal, safe to show as it is."""

    label: str
    text: str
    style: Literal["text", "code", "diff", "warning"] = "text"


def digest(proposal: Proposal) -> str:
    bound = msgspec.to_builtins(proposal)
    title = bound.pop("title")
    del bound["description"]
    if not any(value for name, value in bound.items() if name != "kind"):
        bound["title"] = title
    return hashlib.sha256(rfc8785.dumps(_exact(bound))).hexdigest()


def _exact(value: Any) -> Any:
    """RFC 8785 has no integers past 2**53, and rounding one could hide a change."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    if isinstance(value, int) and abs(value) > _EXACT_INTEGERS:
        return {"$integer": str(value)}
    return value


def display(proposal: Proposal) -> tuple[Line, ...]:
    """The whole proposal, in the order that a person should read it."""
    diffed = {diff.path for diff in proposal.diffs}
    lines = [
        Line("Command", proposal.command or "", "code"),
        Line("Operation", "" if proposal.command == proposal.title else proposal.title),
        Line("Description", proposal.description or ""),
        Line("Resource", proposal.resource or ""),
        Line("Destination", proposal.destination or ""),
        Line("Scope", proposal.scope or ""),
        Line("Paths", "\n".join(p for p in proposal.locations if p not in diffed), "code"),
        *(
            Line(f"{'Write' if d.created else 'Edit'} {d.path}", d.patch, "diff")
            for d in proposal.diffs
        ),
        *_named(proposal.fields or {}),
        *_other_input(proposal),
        Line("Effect", proposal.effect or ""),
        Line("Warning", "This cannot be undone" if proposal.irreversible else "", "warning"),
    ]
    return tuple(Line(visible(x.label), visible(x.text), x.style) for x in lines if x.text)


def _other_input(proposal: Proposal) -> list[Line]:
    if not isinstance(proposal.input, dict):
        return [] if proposal.input is None else _named({"Input": proposal.input})
    shown = [proposal.command, proposal.title, proposal.description, *proposal.locations]
    for diff in proposal.diffs:
        rows = diff.patch.split("\n")[1:]
        # Input that is just one side of a diff above would only repeat it.
        for signs in (" +", " -", "+", "-"):
            side = "\n".join(row[1:] for row in rows if row and row[0] in signs)
            shown += [diff.path, side, side + "\n"]
    return _named({name: value for name, value in proposal.input.items() if value not in shown})


def _named(values: dict[str, Any]) -> list[Line]:
    return [
        Line(name, value if isinstance(value, str) else msgspec.json.encode(value).decode(), "code")
        for name, value in values.items()
    ]
