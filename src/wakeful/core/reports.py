"""What the API reports about the server as a whole."""

from datetime import date, datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from wakeful.core.shapes import Body
from wakeful.core.states import State


class Check(Struct):
    name: str
    ok: bool
    detail: str
    mend: str | None = None
    """What to do about it."""


class Health(Struct):
    ok: bool
    checks: list[Check] = []


class Usage(Struct):
    """The tasks that one agent began on one day, in the server's time zone."""

    day: date
    agent: str | None
    """None for plain commands."""
    tasks: int
    cost: Decimal | None
    cost_unknown: int
    """How many of the tasks reported no cost."""
    seconds: float
    """Time spent working."""
    outcomes: dict[State, int]


class Prune(Body):
    older_than: Annotated[float, Meta(ge=0, le=1e10)]
    """Seconds since an archived task last changed."""
    confirm: bool = False
    """False only lists what would go."""


class Prunable(Struct):
    id: str
    title: str
    updated_at: datetime
    size: int
    """Bytes in the record."""


class Pruned(Struct):
    items: list[Prunable]
    removed: bool
    kept: dict[str, str] = {}
    """Tasks that are old enough but stay, each with the reason."""


class Sent(Struct):
    """The result of a test notification."""

    target: str
    """The service's address, without its secrets."""
    ok: bool
    error: str | None = None
