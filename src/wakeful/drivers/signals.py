"""What a driver tells the supervisor, besides plain facts."""

from decimal import Decimal

from wakeful.core.facts import Fact
from wakeful.core.proposals import Proposal
from wakeful.core.questions import Option, Question
from wakeful.core.requests import Attempt, Fault
from wakeful.core.shapes import NewCharge
from wakeful.core.task import TurnEnd
from wakeful.core.value import Value


class Send(Value):
    data: bytes


class Ready(Value):
    session: str
    restorable: bool
    restored: bool


class StartFailed(Value):
    fault: Fault


class TurnOver(Value):
    end: TurnEnd
    fault: Fault | None = None


class Asked(Value):
    ref: str
    """The driver's name for the agent's call, to be given back with the response."""
    message: str | None
    questions: tuple[Question, ...]


class Proposed(Value):
    """Sent again, with the same `ref`, when the agent changes what it proposes."""

    ref: str
    tool_call: str
    proposal: Proposal
    once: bool
    grants: tuple[Option, ...]


class StepFailed(Value):
    ref: str
    fault: Fault
    tried: tuple[Attempt, ...]
    skippable: bool


class StepWorked(Value):
    pass


class Dropped(Value):
    """The agent no longer waits for a response."""

    ref: str


class CostTotal(Value):
    usd: Decimal


Signal = (
    Send
    | Ready
    | StartFailed
    | TurnOver
    | Asked
    | Proposed
    | StepFailed
    | StepWorked
    | Dropped
    | CostTotal
    | NewCharge
)
Outputs = list[Fact | Signal]
