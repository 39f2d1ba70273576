"""What a driver tells the supervisor, besides plain facts."""

from decimal import Decimal

from msgspec import Struct

from wakeful.core.facts import Fact
from wakeful.core.proposals import Proposal
from wakeful.core.questions import Option, Question
from wakeful.core.requests import Attempt, Fault
from wakeful.core.shapes import Name, NewCharge, Prompt, Title
from wakeful.core.task import TurnEnd
from wakeful.core.value import Value


class Send(Value):
    data: bytes
    channel: int = 0
    """Which of the agent's tool servers it goes to; 0 for the agent itself."""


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
    incomplete: bool = False
    """The driver has let go of its input or diffs, which the record has."""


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


class Publish(Struct):
    name: Name
    text: str | None = None
    base64: bytes | None = None
    media_type: Name | None = None
    final: bool = False


class ReadArtifact(Struct):
    name: Name
    task: Name | None = None
    """A sub-task, in place of the task itself."""


class StartSubtask(Struct):
    key: Name
    prompt: Prompt
    agent: Name | None = None
    title: Title | None = None
    budget: Decimal | None = None


class AwaitSubtask(Struct):
    id: Name


Call = Publish | ReadArtifact | StartSubtask | AwaitSubtask


class Called(Value):
    """A call that wakeful answers by itself."""

    ref: str
    call: Call


Signal = (
    Send
    | Ready
    | StartFailed
    | TurnOver
    | Asked
    | Proposed
    | StepFailed
    | StepWorked
    | Called
    | Dropped
    | CostTotal
    | NewCharge
)
Outputs = list[Fact | Signal]
