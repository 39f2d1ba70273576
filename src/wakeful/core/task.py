"""A task's stored state: the fold of its events."""

from __future__ import annotations

from datetime import datetime
from decimal import Decimal
from typing import Literal

from wakeful.core.artifacts import Artifact
from wakeful.core.requests import Attempt, Fault, Request
from wakeful.core.states import TERMINAL, State
from wakeful.core.supervision import Supervision
from wakeful.core.value import Value

TurnEnd = Literal[
    "finished", "token_limit", "step_limit", "refusal", "stopped", "error", "interrupted"
]
Pause = Literal["token_limit", "step_limit", "refusal", "stopped", "restored", "reopened"]
Ending = Literal["parked", "stopped", "finished"]


class Spec(Value, omit_defaults=True):
    """What to run, fixed when the task is made."""

    cwd: str
    agent: str | None = None
    command: tuple[str, ...] | None = None
    model: str | None = None
    mode: str | None = None
    timeout: float | None = None
    attempts: int = 1
    parent: str | None = None
    reports_cost: bool | None = None
    runner: str | None = None
    isolated: bool = False
    """It works in a workspace of its own, not in `cwd`."""


class Workspace(Value, omit_defaults=True):
    """A task's own folder: a worktree here, or a copy on a runner."""

    path: str
    """Where the agent runs."""
    repository: str | None = None
    """The user's checkout. None for an empty workspace on a runner."""
    branch: str | None = None
    base: str | None = None
    """The commit that the branch began at."""
    target: str | None = None
    """The branch that a merge goes into. None if HEAD was detached."""
    setup: tuple[str, ...] | None = None
    """The repository's set-up command, until it has been run or refused."""
    approved: bool = False
    """The set-up command may run."""
    reviewed: str | None = None
    """The tree that a person asked to have merged, while that merge has failed."""
    merged: str | None = None
    """The commit that took the work into `target`."""
    present: bool = True
    """False once the work has been saved to the branch and the folder removed."""


class Message(Value):
    """Stands for a message. Its whole text is stored once, in the event at `revision`."""

    id: str
    revision: int
    preview: str


class Turn(Value):
    number: int
    message: Message | None
    """None for a plain command."""
    delivered: bool = False
    acted: bool = False
    """The agent has called a tool, so sending its prompt again could repeat work."""
    stop_by: datetime | None = None


class Run(Value):
    """One life of an agent's process, under one keeper."""

    id: str
    generation: int
    """The interruption that this run may clear; it cannot clear a later one."""
    ready: bool = False
    ending: Ending | None = None


class Session(Value):
    id: str
    restorable: bool
    prompted: bool = False
    reported: Decimal | None = None
    """The highest running total of cost that the agent has reported for this session."""


class Settings(Value):
    mode: str | None = None
    mode_label: str | None = None
    model: str | None = None
    model_label: str | None = None


class Interruption(Value):
    at: datetime
    generation: int


class Recovery(Value):
    generation: int
    proceed: bool
    """Go on working once the agent is back."""


class Retry(Value):
    at: datetime
    delay: float
    fault: Fault


class Subtask(Value):
    """What a parent keeps of a sub-task that has not ended."""

    id: str
    state: State
    reserved: Decimal
    held: bool = False


class Progress(Value):
    done: int
    total: int
    label: str | None = None


class Task(Value, omit_defaults=True):
    id: str
    spec: Spec
    title: str
    created_at: datetime
    updated_at: datetime
    since: datetime
    """When it entered its state."""
    revision: int = 0
    state: State = "queued"
    titled_by_person: bool = False
    held: bool = False
    archived: bool = False
    stop_requested: bool = False
    pause: Pause | None = None
    activity: str | None = None
    progress: Progress | None = None

    queue: tuple[Message, ...] = ()
    turn: Turn | None = None
    turns: int = 0
    asked: int | None = None
    """The revision of the last message in a person's own words that began a turn."""
    finished: bool = False
    """The agent itself ended the last turn, as done."""
    unfinished: bool = False
    """The last turn was cut off, so going on starts by asking the agent to continue."""
    requests: tuple[Request, ...] = ()
    """Those that are pending or retrying."""

    run: Run | None = None
    runs: int = 0
    session: Session | None = None
    settings: Settings = Settings()
    supervision: Supervision = Supervision()
    interrupted: Interruption | None = None
    generation: int = 0
    recovery: Recovery | None = None
    retry: Retry | None = None
    retried: Retry | None = None
    """The automatic retry that began the present attempt, while `tried` is not empty."""
    tried: tuple[Attempt, ...] = ()
    """The failed attempts since the task last worked or a person stepped in."""

    workspace: Workspace | None = None
    waiting: str | None = None
    """Why the run's machine has not started it yet."""
    artifacts: tuple[Artifact, ...] = ()

    budget: Decimal | None = None
    cost: Decimal | None = None
    """Sub-tasks included. None while nothing has been reported."""
    subtasks: tuple[Subtask, ...] = ()
    worked: float = 0
    """Seconds spent working before `since`, as counted against the time limit."""

    @property
    def terminal(self) -> bool:
        return self.state in TERMINAL

    @property
    def plain(self) -> bool:
        return self.spec.command is not None

    @property
    def setting_up(self) -> bool:
        """Its run, or its next one, is that of the repository's set-up command."""
        return self.workspace is not None and self.workspace.setup is not None

    @property
    def command(self) -> tuple[str, ...] | None:
        """What its run executes, unless that is an agent."""
        return (self.workspace.setup if self.workspace else None) or self.spec.command

    @property
    def pending(self) -> tuple[Request, ...]:
        return tuple(request for request in self.requests if request.state == "pending")

    @property
    def restorable(self) -> bool:
        """A new process can go on with nothing forgotten."""
        if self.plain:
            return self.turns == 0
        return self.session is None or self.session.restorable or not self.session.prompted

    @property
    def folder(self) -> str:
        """Where its agent runs."""
        return self.workspace.path if self.workspace else self.spec.cwd

    def request(self, request_id: str) -> Request | None:
        return next((request for request in self.requests if request.id == request_id), None)
