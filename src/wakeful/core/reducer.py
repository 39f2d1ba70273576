"""The one fold from events to a task's state."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, TypeVar

from msgspec.structs import replace

from wakeful.core import facts as f
from wakeful.core.artifacts import with_version
from wakeful.core.events import Event
from wakeful.core.requests import Request
from wakeful.core.states import TERMINAL, TRANSITIONS
from wakeful.core.supervision import Supervision
from wakeful.core.task import (
    Interruption,
    Message,
    Pause,
    Recovery,
    Run,
    Session,
    Task,
    Turn,
    TurnEnd,
)
from wakeful.core.text import clip

PREVIEW_CHARS = 1000


class Rejected(ValueError):
    """An event that cannot follow the ones before it."""


def reduce(task: Task | None, event: Event) -> Task:
    """Apply one event. A stale revision changes nothing."""
    if task is None:
        return _created(event)
    if event.revision <= task.revision:
        return task
    rule = _RULES.get(type(event.data))
    task = replace(task, revision=event.revision, updated_at=event.at)
    return rule(task, event.data) if rule else task


def fold(events: Iterable[Event], task: Task | None = None) -> Task:
    """Apply events as they arrived, which may be more than once."""
    seen: dict[str, Event] = {}
    for event in events:
        if seen.setdefault(event.id, event) != event:
            raise Rejected(f"event id {event.id} was reused with other content")
        task = reduce(task, event)
    if task is None:
        raise Rejected("a task has at least one event")
    return task


def settle(request: Request, fact: f.RequestSettled, at: datetime) -> Request:
    """A request after a fact about it. A retrying failure keeps its decision when it ends."""
    if fact.response:
        request = replace(
            request, response=fact.response, decided_by=fact.by, decided_at=at, rule=fact.rule
        )
    return replace(
        request, state=fact.state, settled_at=at, expiry=fact.expiry, delivery=fact.delivery
    )


def _created(event: Event) -> Task:
    fact = event.data
    if not isinstance(fact, f.Created):
        raise Rejected(f"a task cannot begin with {event.type}")
    return Task(
        id=fact.task,
        spec=fact.spec,
        title=fact.title,
        created_at=event.at,
        updated_at=event.at,
        since=event.at,
        revision=event.revision,
        titled_by_person=fact.titled_by_person,
        held=fact.held,
        budget=fact.budget,
    )


F = TypeVar("F", bound=f.Fact)
T = TypeVar("T")
_RULES: dict[type, Callable[[Task, Any], Task]] = {}


def _rule(apply: Callable[[Task, F], Task]) -> Callable[[Task, F], Task]:
    """Register a function for the fact that it is annotated to take."""
    _RULES[apply.__annotations__["fact"]] = apply
    return apply


def _need(value: T | None, what: str) -> T:
    if value is None:
        raise Rejected(f"the task has no {what}")
    return value


@_rule
def _created_again(task: Task, fact: f.Created) -> Task:
    raise Rejected("the task already exists")


@_rule
def _state_changed(task: Task, fact: f.StateChanged) -> Task:
    if TRANSITIONS[task.state].get(fact.trigger) != fact.state:
        raise Rejected(f"{fact.trigger} cannot take a task from {task.state} to {fact.state}")
    if task.stop_requested and fact.state in TERMINAL and fact.state != "canceled":
        raise Rejected("a task that is being stopped can only end as canceled")
    worked = task.worked
    if task.state == "working":
        worked += max((task.updated_at - task.since).total_seconds(), 0)
    task = replace(task, state=fact.state, since=task.updated_at, worked=worked, retry=None)
    if task.terminal:
        return replace(task, stop_requested=False, held=False, recovery=None, pause=None)
    if fact.trigger == "retry":
        return replace(task, worked=0)
    if fact.trigger == "reopen":
        return replace(task, pause="reopened", worked=0, tried=())
    return replace(task, pause=None) if fact.state == "working" else task


@_rule
def _released(task: Task, fact: f.Released) -> Task:
    return replace(task, held=False)


@_rule
def _retitled(task: Task, fact: f.Retitled) -> Task:
    if task.titled_by_person and fact.by is None:
        return task
    return replace(task, title=fact.title, titled_by_person=fact.by is not None)


@_rule
def _archived(task: Task, fact: f.Archived) -> Task:
    return replace(task, archived=fact.archived)


@_rule
def _stop_requested(task: Task, fact: f.StopRequested) -> Task:
    if task.terminal:
        raise Rejected("the task has already ended")
    return replace(task, stop_requested=True, retry=None, recovery=None)


@_rule
def _message_queued(task: Task, fact: f.MessageQueued) -> Task:
    message = Message(fact.id, task.revision, clip(fact.text, PREVIEW_CHARS))
    if fact.first:
        return replace(task, queue=(message, *task.queue), unfinished=False)
    return replace(task, queue=(*task.queue, message))


def _without(queue: tuple[Message, ...], message_id: str) -> tuple[Message, ...]:
    return tuple(message for message in queue if message.id != message_id)


@_rule
def _message_withdrawn(task: Task, fact: f.MessageWithdrawn) -> Task:
    return replace(task, queue=_without(task.queue, fact.id))


@_rule
def _message_returned(task: Task, fact: f.MessageReturned) -> Task:
    return replace(task, queue=(fact.message, *task.queue), unfinished=False)


@_rule
def _turn_started(task: Task, fact: f.TurnStarted) -> Task:
    if task.turn or task.terminal:
        raise Rejected("a turn cannot start now")
    return replace(
        task,
        turn=Turn(fact.number, fact.message),
        turns=fact.number,
        asked=fact.message.revision if fact.message and not fact.continues else task.asked,
        queue=_without(task.queue, fact.message.id) if fact.message else task.queue,
        unfinished=False,
    )


@_rule
def _turn_delivered(task: Task, fact: f.TurnDelivered) -> Task:
    return replace(
        task,
        turn=replace(_need(task.turn, "open turn"), delivered=True),
        session=task.session and replace(task.session, prompted=True),
    )


@_rule
def _turn_stop_requested(task: Task, fact: f.TurnStopRequested) -> Task:
    return replace(task, turn=replace(_need(task.turn, "open turn"), stop_by=fact.deadline))


_PAUSES: dict[TurnEnd, Pause] = {
    "token_limit": "token_limit",
    "step_limit": "step_limit",
    "refusal": "refusal",
    "stopped": "stopped",
}


@_rule
def _turn_ended(task: Task, fact: f.TurnEnded) -> Task:
    _need(task.turn, "open turn")
    return replace(
        task,
        turn=None,
        activity=None,
        progress=None,
        finished=fact.end == "finished",
        unfinished=fact.end != "finished",
        pause=_PAUSES.get(fact.end),
        tried=task.tried if fact.end == "error" else (),
    )


@_rule
def _tool_call(task: Task, fact: f.ToolCall) -> Task:
    turn = task.turn
    if turn is None or fact.title is None:
        return task
    if not turn.acted:
        turn = replace(turn, acted=True)
    return replace(task, turn=turn, activity=fact.title[:200])


@_rule
def _progressed(task: Task, fact: f.Progressed) -> Task:
    return replace(task, progress=fact.progress)


@_rule
def _artifact_saved(task: Task, fact: f.ArtifactSaved) -> Task:
    return replace(task, artifacts=with_version(task.artifacts, fact.name, fact.version))


@_rule
def _workspace_changed(task: Task, fact: f.WorkspaceChanged) -> Task:
    return replace(task, workspace=fact.workspace)


@_rule
def _run_waiting(task: Task, fact: f.RunWaiting) -> Task:
    return replace(task, waiting=fact.reason)


@_rule
def _request_opened(task: Task, fact: f.RequestOpened) -> Task:
    if task.request(fact.request.id):
        raise Rejected(f"request {fact.request.id} is already open")
    return replace(task, requests=(*task.requests, fact.request))


@_rule
def _request_settled(task: Task, fact: f.RequestSettled) -> Task:
    request = _need(task.request(fact.id), f"open request {fact.id}")
    others = tuple(other for other in task.requests if other is not request)
    if fact.state != "retrying":
        return replace(task, requests=others)
    return replace(task, requests=(*others, settle(request, fact, task.updated_at)), tried=())


@_rule
def _attempt_failed(task: Task, fact: f.AttemptFailed) -> Task:
    return replace(task, tried=(*task.tried, fact.attempt), retry=fact.retry)


@_rule
def _time_excused(task: Task, fact: f.TimeExcused) -> Task:
    return replace(task, worked=task.worked - fact.seconds)


@_rule
def _retry_began(task: Task, fact: f.RetryBegan) -> Task:
    return replace(task, retry=None, retried=task.retry)


@_rule
def _run_started(task: Task, fact: f.RunStarted) -> Task:
    if task.run or task.terminal:
        raise Rejected("a run cannot start now")
    return replace(
        task,
        run=Run(fact.id, task.generation),
        runs=task.runs + 1,
        supervision=Supervision(server=fact.server, history=task.supervision.history),
    )


def _supervised(task: Task, **changes: Any) -> Task:
    return replace(task, supervision=replace(task.supervision, **changes))


@_rule
def _keeper_started(task: Task, fact: f.KeeperStarted) -> Task:
    task = replace(task, waiting=None)
    return _supervised(task, keeper=fact.keeper, agent=fact.agent, keeper_version=fact.version)


@_rule
def _agent_ready(task: Task, fact: f.AgentReady) -> Task:
    session = Session(fact.session, fact.restorable)
    return replace(
        task,
        run=replace(_need(task.run, "run"), ready=True),
        session=task.session if fact.restored else session,
    )


@_rule
def _settings_changed(task: Task, fact: f.SettingsChanged) -> Task:
    return replace(task, settings=fact.settings)


@_rule
def _session_dropped(task: Task, fact: f.SessionDropped) -> Task:
    return replace(task, session=None, unfinished=False)


@_rule
def _health_changed(task: Task, fact: f.HealthChanged) -> Task:
    known = task.supervision
    return _supervised(
        task,
        liveness=fact.liveness or known.liveness,
        capture=fact.capture or known.capture,
        input=fact.input or known.input,
    )


@_rule
def _observer_attached(task: Task, fact: f.ObserverAttached) -> Task:
    known, observer = task.supervision, fact.observer
    if any((o.kind, o.identity) == (observer.kind, observer.identity) for o in known.history):
        return task
    history = (*known.history, observer)
    if observer.kind != "server":
        return _supervised(task, history=history)
    if observer.identity == known.server:
        return task
    evidenced = fact.previous_dead and observer.identity.complete
    restarted_in = task.turn.number if task.turn and evidenced else None
    return _supervised(task, history=history, server=observer.identity, restarted_in=restarted_in)


@_rule
def _run_ending(task: Task, fact: f.RunEnding) -> Task:
    return replace(task, run=replace(_need(task.run, "run"), ending=fact.ending))


@_rule
def _run_ended(task: Task, fact: f.RunEnded) -> Task:
    _need(task.run, "run")
    liveness = "unknown" if fact.cause == "abandoned" else "dead"
    return _supervised(
        replace(task, run=None, waiting=None), liveness=liveness, capture="ended", input="closed"
    )


@_rule
def _interrupted(task: Task, fact: f.Interrupted) -> Task:
    if task.terminal or fact.generation <= task.generation:
        raise Rejected("this interruption is not newer than the task's last")
    marker = Interruption(task.updated_at, fact.generation)
    return replace(task, interrupted=marker, generation=fact.generation, recovery=None, tried=())


@_rule
def _recovery_requested(task: Task, fact: f.RecoveryRequested) -> Task:
    if fact.generation != task.generation:
        return task
    return replace(task, recovery=Recovery(fact.generation, fact.proceed))


@_rule
def _recovery_ended(task: Task, fact: f.RecoveryEnded) -> Task:
    if fact.generation != task.generation:
        return task  # A stale recovery cannot clear a newer marker.
    if not fact.succeeded:
        return replace(task, recovery=None)
    pause = "restored" if task.state == "needs_input" else None
    return replace(task, recovery=None, interrupted=None, pause=pause, tried=())


@_rule
def _charged(task: Task, fact: f.Charged) -> Task:
    session = task.session
    if session and fact.total is not None:
        session = replace(session, reported=fact.total)
    return replace(task, cost=(task.cost or 0) + fact.usd, session=session)


@_rule
def _budget_raised(task: Task, fact: f.BudgetRaised) -> Task:
    return replace(task, budget=fact.budget)


@_rule
def _subtask_changed(task: Task, fact: f.SubtaskChanged) -> Task:
    subtasks = tuple(other for other in task.subtasks if other.id != fact.subtask.id)
    if fact.subtask.state not in TERMINAL:
        subtasks += (fact.subtask,)
    cost = task.cost if fact.usd is None else (task.cost or 0) + fact.usd
    return replace(task, subtasks=subtasks, cost=cost)
