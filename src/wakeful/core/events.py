"""Events: facts with their place in a task's record."""

import functools
import operator
from datetime import datetime
from typing import Any

import msgspec

from wakeful.core.facts import Fact
from wakeful.core.value import Value


class Event(Value):
    id: str
    revision: int
    type: str
    at: datetime
    data: Fact


def make_event(task_id: str, revision: int, at: datetime, fact: Fact) -> Event:
    return Event(f"{task_id}-{revision}", revision, fact.type, at, fact)


@functools.cache
def wire_type() -> Any:
    """An event as JSON holds it: a union of one struct per `type`, each with its own `data`."""
    head = [("id", str), ("revision", int), ("at", datetime)]
    variants = (
        msgspec.defstruct(f"{fact.__name__}Event", [*head, ("data", fact)], tag=fact.type, gc=False)
        for fact in Fact.__subclasses__()
    )
    return functools.reduce(operator.or_, variants)


@functools.cache
def _decoder() -> msgspec.json.Decoder[list[Any]]:
    return msgspec.json.Decoder(list[wire_type()])  # type: ignore[misc]


def decode_events(array: bytes | msgspec.Raw) -> list[Event]:
    """Read a JSON array of events."""
    return [Event(e.id, e.revision, e.data.type, e.at, e.data) for e in _decoder().decode(array)]


# Money is an exact decimal inside, and a plain JSON number outside.
encoder = msgspec.json.Encoder(decimal_format="number")
