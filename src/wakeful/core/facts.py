"""What can happen to a task. A fact is the `data` of an event; its tag is the event's `type`."""

from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, Literal

from wakeful.core.artifacts import Version
from wakeful.core.diffs import Diff
from wakeful.core.requests import Attempt, Delivery, Expiry, Request, RequestState, Response
from wakeful.core.states import State, Trigger
from wakeful.core.supervision import Capture, Identity, InputState, Liveness, Observer
from wakeful.core.task import (
    Ending,
    Message,
    Progress,
    Retry,
    Settings,
    Spec,
    Subtask,
    TurnEnd,
    Workspace,
)
from wakeful.core.value import Value

# `unknown`: the call was under way when its turn or process ended.
ToolStatus = Literal["pending", "in_progress", "completed", "failed", "denied", "unknown"]
# The agent's own exit, wakeful's stop, the time limit, a keeper that alone vanished, something
# outside the task (a reboot, a shutdown), a launch that failed, or a person's giving up on it.
Cause = Literal[
    "exited", "stopped", "time_limit", "keeper_lost", "outside", "not_started", "abandoned"
]


class Fact(Value, omit_defaults=True):
    type: ClassVar[str]


# The task itself


class Created(Fact):
    type = "created"
    task: str
    title: str
    spec: Spec
    by: str
    titled_by_person: bool = False
    budget: Decimal | None = None
    held: bool = False


class StateChanged(Fact):
    type = "state_changed"
    trigger: Trigger
    state: State
    by: str | None = None


class Released(Fact):
    """A task that was made with `start: false` may now start."""

    type = "released"
    by: str


class Retitled(Fact):
    type = "retitled"
    title: str
    by: str | None = None
    """None for the agent."""


class Archived(Fact):
    type = "archived"
    archived: bool
    by: str


class StopRequested(Fact):
    type = "stop_requested"
    by: str


# The conversation


class Told(Value):
    """One answer, in the agent's own words for it."""

    question: str
    labels: tuple[str, ...]
    text: str | None


class MessageQueued(Fact):
    type = "message_queued"
    id: str
    text: str
    by: str
    first: bool = False
    """It goes ahead of the queue."""
    purpose: Literal["continue", "answer"] | None = None
    """Set where wakeful wrote the text."""
    answers: tuple[Told, ...] = ()


class MessageWithdrawn(Fact):
    type = "message_withdrawn"
    id: str
    by: str


class MessageReturned(Fact):
    """A message that the agent never took goes back to the head of the queue."""

    type = "message_returned"
    message: Message


class TurnStarted(Fact):
    type = "turn_started"
    number: int
    message: Message | None = None
    continues: bool = False
    """It carries on the work that an earlier message asked for."""


class TurnDelivered(Fact):
    type = "turn_delivered"


class TurnStopRequested(Fact):
    type = "turn_stop_requested"
    by: str
    deadline: datetime


class TurnEnded(Fact):
    type = "turn_ended"
    end: TurnEnd


# What the agent does


class Text(Fact):
    """A piece of the agent's reply, in Markdown. Neighbouring pieces join up."""

    type = "text"
    text: str


class Thought(Fact):
    type = "thought"
    text: str


class Output(Fact):
    """What a command printed, or an agent outside its protocol."""

    type = "output"
    stream: Literal["stdout", "stderr"]
    text: str


class ToolCall(Fact):
    """A tool call, or what has changed in one: merge them by id. `more` extends `output`."""

    type = "tool_call"
    id: str
    title: str | None = None
    kind: str | None = None
    status: ToolStatus | None = None
    input: Any = None
    locations: tuple[str, ...] | None = None
    diffs: tuple[Diff, ...] | None = None
    output: str | None = None
    more: str | None = None
    attempt: int | None = None
    """Which try this is, from an agent that retries its own steps."""


class PlanStep(Value):
    text: str
    status: str


class Planned(Fact):
    type = "plan"
    steps: tuple[PlanStep, ...]


class Progressed(Fact):
    type = "progress"
    progress: Progress


class EffectReported(Fact):
    """Something done outside the task. Merge by id; one left `started` has no known outcome."""

    type = "effect"
    id: str
    title: str
    status: Literal["started", "done", "failed"]
    compensation: str | None = None


class ArtifactSaved(Fact):
    type = "artifact_saved"
    name: str
    version: Version


class WorkspaceChanged(Fact):
    type = "workspace_changed"
    workspace: Workspace


class Notice(Fact):
    """A line from wakeful, or a notice from the agent, for the feed."""

    type = "notice"
    text: str
    tone: Literal["neutral", "warning"] = "neutral"


# Requests


class RequestOpened(Fact):
    type = "request_opened"
    request: Request


class RequestSettled(Fact):
    type = "request_settled"
    id: str
    state: RequestState
    response: Response | None = None
    by: str | None = None
    rule: str | None = None
    expiry: Expiry | None = None
    delivery: Delivery | None = None


class RequestDelivered(Fact):
    type = "request_delivered"
    id: str
    delivery: Delivery


class AttemptFailed(Fact):
    type = "attempt_failed"
    attempt: Attempt
    retry: Retry | None = None


class TimeExcused(Fact):
    """Time in `working` during which nothing ran, and which the time limit does not count."""

    type = "time_excused"
    seconds: float


class RetryBegan(Fact):
    type = "retry_began"


# Processes


class RunStarted(Fact):
    type = "run_started"
    id: str
    server: Identity


class RunWaiting(Fact):
    type = "run_waiting"
    reason: str


class KeeperStarted(Fact):
    type = "keeper_started"
    keeper: Identity
    agent: Identity
    version: int


class AgentReady(Fact):
    type = "agent_ready"
    session: str
    restorable: bool
    restored: bool = False


class SettingsChanged(Fact):
    type = "settings_changed"
    settings: Settings


class SessionDropped(Fact):
    """The next run starts a new conversation."""

    type = "session_dropped"


class HealthChanged(Fact):
    type = "health_changed"
    liveness: Liveness | None = None
    capture: Capture | None = None
    input: InputState | None = None


class ObserverAttached(Fact):
    type = "observer_attached"
    observer: Observer
    previous_dead: bool = False


class RunEnding(Fact):
    type = "run_ending"
    ending: Ending


class RunEnded(Fact):
    type = "run_ended"
    cause: Cause
    exit_status: int | None = None
    """Negative for a signal."""


class Interrupted(Fact):
    type = "interrupted"
    generation: int


class RecoveryRequested(Fact):
    type = "recovery_requested"
    generation: int
    proceed: bool
    by: str


class RecoveryEnded(Fact):
    type = "recovery_ended"
    generation: int
    succeeded: bool


# Money


class Charged(Fact):
    type = "charged"
    operation: str
    usd: Decimal
    """What it adds to the total: negative for a refund, either sign for a correction."""
    kind: Literal["charge", "correction", "refund"] = "charge"
    of: str | None = None
    """The operation that a correction or refund changes."""
    total: Decimal | None = None
    """The agent's running total, where the amount was derived from one."""
    by: str | None = None


class BudgetRaised(Fact):
    type = "budget_raised"
    budget: Decimal
    by: str


class SubtaskChanged(Fact):
    type = "subtask_changed"
    subtask: Subtask
    title: str
    usd: Decimal | None = None
    """What it adds to the parent's cost."""
