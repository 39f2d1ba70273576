"""Requests: all that waits on a person, and the responses that settle them."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from wakeful.core.proposals import Line, Proposal
from wakeful.core.questions import Answer, Option, Question
from wakeful.core.value import Value

RequestState = Literal[
    "pending",
    "answered",
    "skipped",
    "approved",
    "denied",
    "expired",
    "retrying",
    "resolved",
    "given_up",
]
Decision = Literal["approve", "deny", "retry", "fresh", "skip", "cancel", "raise", "hand_over"]
Category = Literal["sign_in", "quota", "transient", "crash", "limit", "unknown"]
# Why a request expired: its time ran out, a newer one replaced it, the task was stopped,
# the turn or the task ended, the agent withdrew it, or the process that asked is gone.
Expiry = Literal["timed_out", "superseded", "stopped", "ended", "withdrawn", "process_gone"]
Delivery = Literal["waiting", "delivered", "as_message", "never", "uncertain"]


class Response(Value, forbid_unknown_fields=True, omit_defaults=True):
    """A person's reply: `answers` or `skip` for a question, else a `decision`."""

    answers: dict[str, Answer] | None = None
    skip: bool = False
    decision: Decision | None = None
    digest: str | None = None
    grant: str | None = None
    """With `approve`, the id of one of the request's wider `grants`."""
    budget: Decimal | None = None


class Attempt(Value):
    number: int
    at: datetime
    delay: float
    """Seconds waited before this attempt."""
    result: str


class Fault(Value):
    """What went wrong, before anyone decides what to do about it."""

    category: Category
    code: str
    headline: str
    reason: str
    exit_status: int | None = None
    stderr: str | None = None
    resets_at: datetime | None = None


class BaseRequest(Value, kw_only=True, tag_field="kind"):
    id: str
    task: str
    turn: int
    created_at: datetime
    headline: str
    """What the person is asked to do; for a failure, what did not work."""
    state: RequestState = "pending"
    response: Response | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    rule: str | None = None
    """The standing rule that decided, as written in the config."""
    settled_at: datetime | None = None
    expiry: Expiry | None = None
    delivery: Delivery | None = None
    verdict: str | None = None
    """How it ended, in words, with times in the server's zone."""
    verdict_format: str | None = None
    """The verdict with `{time}` in place of `settled_at`, for clients in another zone."""


class QuestionRequest(BaseRequest, kw_only=True, tag="question"):
    questions: tuple[Question, ...]
    message: str | None = None


class ApprovalRequest(BaseRequest, kw_only=True, tag="approval"):
    proposal: Proposal
    digest: str
    expires_at: datetime
    tool_call: str | None = None
    once: bool = True
    """False if the agent offers no way to allow just this; only a grant can then approve it."""
    grants: tuple[Option, ...] = ()
    """Choices wider than "once"."""
    display: tuple[Line, ...] = ()


class FailureRequest(BaseRequest, kw_only=True, tag="failure"):
    category: Category
    code: str
    reason: str
    actions: tuple[Decision, ...]
    labels: dict[str, str]
    """The words for each action's button."""
    series: str
    """The id of the first round. Repeats of one failure share it, and one block in the page."""
    round: int = 1
    step: bool = False
    """One of the agent's own steps failed; the agent says when a retry of it has worked."""
    tried: tuple[Attempt, ...] = ()
    exit_status: int | None = None
    stderr: str | None = None
    budget: Decimal | None = None
    """For a spent budget: `raise` must go above this."""


Request = QuestionRequest | ApprovalRequest | FailureRequest
