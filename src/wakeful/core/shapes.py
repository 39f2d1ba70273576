"""The bodies and replies of the HTTP API, shared by the server and the Python client."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from wakeful.core import limits
from wakeful.core.requests import Request
from wakeful.core.supervision import Identity
from wakeful.core.task import Message

T = TypeVar("T")
Scope = Literal["read", "run", "decide", "admin"]
SCOPES: tuple[Scope, ...] = ("read", "run", "decide", "admin")
Prompt = Annotated[str, Meta(min_length=1, max_length=limits.PROMPT_CHARS)]
Title = Annotated[str, Meta(min_length=1, max_length=limits.TITLE_CHARS)]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]


class Body(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class NewTask(Body):
    """Give `prompt` for an agent, or `command`."""

    cwd: str
    agent: Name | None = None
    prompt: Prompt | None = None
    command: Annotated[list[str], Meta(min_length=1)] | None = None
    title: Title | None = None
    model: Name | None = None
    mode: Name | None = None
    budget: Decimal | None = None
    timeout: Annotated[float, Meta(gt=0, le=limits.SECONDS)] | None = None
    attempts: Annotated[int, Meta(ge=1, le=limits.ATTEMPTS)] | None = None
    parent: Name | None = None
    runner: Name | None = None
    in_place: bool = False
    start: bool = True
    env: dict[str, str] | None = None
    """The task's whole environment, in place of the server's. It never enters the record."""


class NewMessage(Body):
    text: Prompt


class Resume(Body):
    proceed: bool = field(default=False, name="continue")


class Accept(Body):
    merge: bool = False
    reviewed: Name | None = None
    """The `tree` of the changes that were reviewed. If the work differs now, nothing is merged."""


class Edit(Body):
    text: str


class Rename(Body):
    title: Title


class NewCharge(Body):
    """For a correction, `usd` is what the operation should have cost."""

    operation: Name
    usd: Decimal
    kind: Literal["charge", "correction", "refund"] = "charge"
    of: Name | None = None


class NewToken(Body):
    name: Name = "token"
    scopes: Annotated[tuple[Scope, ...], Meta(min_length=1)] = SCOPES


class Redeem(Body):
    code: Name
    name: Name = "Browser"


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None = None
    """The `cursor` for the following page."""


class Queued(Struct):
    message: Message


class Claim(Struct):
    claimed: bool
    """False when the same response had already won."""
    request: Request


class TokenInfo(Struct, kw_only=True):
    id: str
    name: str
    scopes: tuple[Scope, ...]
    device: bool
    """Made by signing a browser in."""
    created_at: datetime


class IssuedToken(TokenInfo, kw_only=True):
    token: str


class Pairing(Struct):
    path: str
    """Append it to the server's address. It works once."""
    expires_at: datetime


class AgentInfo(Struct):
    name: str
    status: Literal["installed", "through_npx", "downloadable", "missing"]
    """`downloadable`: npx could fetch `package`, once a person agrees."""
    command: tuple[str, ...]
    package: str | None
    asking_mode: str | None
    reports_cost: bool | None
    default: bool


class ServerInfo(Struct):
    version: str
    identity: Identity
    started_at: datetime
    url: str
    """Where it listens."""
    public_url: str | None
    """Where other devices reach it, from the config."""
    database: Literal["sqlite", "postgresql"]
    runners: tuple[str, ...]
    caller: str
    scopes: tuple[Scope, ...]
