"""Tasks and requests as the API shows them."""

from datetime import datetime
from decimal import Decimal
from typing import Literal

from msgspec.structs import replace

from wakeful.core import ledger, wording
from wakeful.core.artifacts import Artifact
from wakeful.core.proposals import display
from wakeful.core.requests import ApprovalRequest, Request
from wakeful.core.states import State
from wakeful.core.supervision import Capture, Identity, InputState, Liveness, Observer
from wakeful.core.task import Interruption, Message, Progress, Settings, Task, Workspace
from wakeful.core.value import Value

Action = Literal[
    "start",
    "message",
    "resume",
    "continue",
    "stop_turn",
    "cancel",
    "abandon",
    "accept",
    "reopen",
    "archive",
    "unarchive",
]


class HistoryEntry(Value):
    kind: Literal["server", "parent_process"]
    label: str
    identity: Identity
    started_label: str
    """Shown before `started_at`. That is the observer's start, not the time of a crash."""
    started_at: datetime | None


class SupervisionView(Value):
    keeper: Identity | None
    agent: Identity | None
    keeper_version: int | None
    liveness: Liveness | None
    capture: Capture | None
    input: InputState | None
    run: str | None
    history: tuple[HistoryEntry, ...]


class TaskView(Value):
    id: str
    title: str
    revision: int
    state: State
    state_label: str
    indicator: wording.Indicator
    next_action: str | None
    activity: str | None
    """The agent's latest tool call in the open turn."""
    progress: Progress | None
    retry_at: datetime | None
    """When the next automatic attempt is due."""
    actions: tuple[Action, ...]
    """What a person can do now, besides responding to requests."""
    interrupted: Interruption | None
    stop_requested: bool
    archived: bool
    parked: bool
    """The idle agent was ended to free memory; the next message restores it."""
    agent: str | None
    command: tuple[str, ...] | None
    cwd: str
    runner: str | None
    workspace: Workspace | None
    """Set once a task that does not run in place has its own folder."""
    artifacts: tuple[Artifact, ...]
    parent: str | None
    settings: Settings
    """The mode and model in force."""
    cost: Decimal | None
    budget: Decimal | None
    reserved: Decimal
    timeout: float | None
    pending: tuple[Request, ...]
    queue: tuple[Message, ...]
    continuity: str | None
    warnings: tuple[wording.Caution, ...]
    supervision: SupervisionView
    created_at: datetime
    updated_at: datetime
    since: datetime
    """When it entered its state."""
    note: str | None = None
    """In the reply to an action: what else to know, such as why nothing changed."""


def actions(task: Task) -> tuple[Action, ...]:
    """The supervisor refuses whatever is not listed here."""
    if task.stop_requested:
        return ("abandon",) if task.run and task.supervision.liveness == "unknown" else ()
    idle = task.turn is None and task.recovery is None and task.state not in ("queued", "working")
    paused = idle and task.state == "needs_input"
    allowed: dict[Action, object] = {
        "start": task.held,
        "message": not task.terminal and not task.plain,
        "resume": paused and task.interrupted and task.restorable,
        "continue": paused and (task.restorable if task.interrupted else not task.pending),
        "stop_turn": task.turn and not task.turn.stop_by and not task.plain,
        "cancel": not task.terminal,
        "accept": task.state == "review",
        "reopen": task.state in ("completed", "canceled"),
        "archive": (idle or task.held) and not task.archived,
        "unarchive": task.archived,
    }
    return tuple(action for action, possible in allowed.items() if possible)


def present_request(request: Request) -> Request:
    if isinstance(request, ApprovalRequest):
        request = replace(request, display=display(request.proposal))
    if request.state == "pending":
        return request
    return replace(
        request, verdict=wording.verdict(request), verdict_format=wording.verdict_format(request)
    )


def present_observer(observer: Observer, current: bool) -> HistoryEntry:
    server = observer.kind == "server"
    when = "Current" if current else "Earlier"
    return HistoryEntry(
        kind=observer.kind,
        label=f"{when} {'server' if server else 'observing process'}",
        identity=observer.identity,
        started_label=f"Observing {'server' if server else 'process'} started at",
        started_at=observer.started_at,
    )


def _history(task: Task, server: Identity) -> tuple[HistoryEntry, ...]:
    history = task.supervision.history
    if not history:
        return ()
    processes = [observer for observer in history if observer.kind == "parent_process"]
    latest = processes[-1] if processes and task.run else None
    return tuple(
        present_observer(o, o.identity == server if o.kind == "server" else o is latest)
        for o in history
    )


def present(task: Task, server: Identity) -> TaskView:
    """Word a task, as seen from the given server."""
    spec, known = task.spec, task.supervision
    idle = task.state in ("review", "needs_input") and not task.interrupted
    return TaskView(
        id=task.id,
        title=task.title,
        revision=task.revision,
        state=task.state,
        state_label=wording.STATES[task.state].label,
        indicator=wording.indicator(task),
        next_action=wording.next_action(task),
        activity=task.activity,
        progress=task.progress,
        retry_at=task.retry.at if task.retry else None,
        actions=actions(task),
        interrupted=task.interrupted,
        stop_requested=task.stop_requested,
        archived=task.archived,
        parked=idle and task.run is None and task.session is not None,
        agent=spec.agent,
        command=spec.command,
        cwd=spec.cwd,
        runner=spec.runner,
        workspace=task.workspace,
        artifacts=task.artifacts,
        parent=spec.parent,
        settings=task.settings,
        cost=task.cost,
        budget=task.budget,
        reserved=ledger.reserved(task),
        timeout=spec.timeout,
        pending=tuple(map(present_request, task.pending)),
        queue=task.queue,
        continuity=wording.continuity(task),
        warnings=wording.warnings(task),
        supervision=SupervisionView(
            keeper=known.keeper,
            agent=known.agent,
            keeper_version=known.keeper_version,
            liveness=known.liveness,
            capture=known.capture,
            input=known.input,
            run=task.run.id if task.run else None,
            history=_history(task, server),
        ),
        created_at=task.created_at,
        updated_at=task.updated_at,
        since=task.since,
    )
