"""Folding one task's events into spans. It is pure, so a replay gives the very same spans.

A span is given out when it ends. A task can wait for review for ever, so its span ends when it
first comes to rest, and each later stretch of work is a span under that first one.
"""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct

from wakeful.core import facts as f
from wakeful.core.events import Event
from wakeful.core.requests import ApprovalRequest, FailureRequest, Fault, Request
from wakeful.core.states import TERMINAL
from wakeful.core.task import Spec
from wakeful.supervisor.telemetry import ids

_AT_REST = TERMINAL | {"review"}
_KINDS = ("read", "edit", "delete", "move", "search", "execute", "think", "fetch", "validate")
# An agent chooses the codes of its own steps, so one that is not shaped like a code is left out.
_CODE = re.compile(r"[a-z][a-z_]{0,39}")
_FAILED_CALLS_KEPT = 100


class Span(Struct):
    name: str
    id: int
    parent: int | None
    start: datetime
    end: datetime
    fields: dict[str, Any]
    """By their names in the allow-list. One with an `error` has failed."""
    client: bool = False


class Tracer:
    def __init__(self, task_id: str, spec: Spec) -> None:
        self.revision = 0
        self._task = task_id
        self.spec = spec
        self._model = spec.model
        self._open: dict[str, Span] = {}
        self._ended: list[Span] = []
        self._subtasks: set[str] = set()
        self._failed_kinds: dict[str, str] = {}
        self._effects: dict[str, int] = {}
        """How often each has been retried."""
        self._failed = False
        """The task has failed, and the event that says why is still to come."""

    def feed(self, event: Event) -> list[Span]:
        """The spans that this event ends."""
        self.revision, self._at = event.revision, event.at
        self._take(event.data)
        ended, self._ended = self._ended, []
        return ended

    def _take(self, fact: f.Fact) -> None:
        match fact:
            case f.ToolCall():
                self._tool_call(fact)
            case f.Created():
                self._begin_stretch()
            case f.StateChanged():
                self._state_changed(fact)
            case f.TurnStarted():
                turn = self._begin("turn", "turn", "task", turn=fact.number, tool_calls=0)
                turn.id = ids.of_turn(self._task, fact.number)
            case f.TurnEnded():
                self._end_all("tool ", "effect ", outcome="unknown")
                error = "turn_failed" if fact.end == "error" else None
                self._end("turn", fact.end, error=error, model=self._model)
            case f.RunStarted():
                self._begin("run", "run", "task", run=fact.id, runner=self.spec.runner)
            case f.RunEnded():
                self._end("run", fact.cause, exit_status=fact.exit_status)
            case f.SettingsChanged():
                self._model = fact.settings.model
            case f.ObserverAttached() if fact.observer.kind == "server":
                self._add("restarts", 1)
            case f.RequestOpened():
                self._request_opened(fact.request)
            case f.RequestSettled():
                self._end(f"request {fact.id}", fact.expiry or fact.state, by_rule=bool(fact.rule))
            case f.AttemptFailed() if fact.retry:
                self._begin("retry", "retry", "task", **_explanation(fact.retry.fault))
            case f.RetryBegan():
                self._end("retry", "retried")
                self._add("retries", 1)
            case f.EffectReported():
                self._effect(fact)
            case f.ArtifactSaved():
                version = fact.version
                self._begin("artifact", "artifact", "turn", size=version.size)
                self._end(
                    "artifact", "edited" if version.by else "final" if version.final else "draft"
                )
            case f.Charged():
                self._add("cost", fact.usd)
            case f.SubtaskChanged():
                self._subtask(fact)

    def _state_changed(self, fact: f.StateChanged) -> None:
        self._end_failed_stretch({})
        self._end("retry", "given_up")
        self._end("review", fact.state)
        if fact.state not in _AT_REST:
            if "task" not in self._open:
                self._begin_stretch()
                self._open["task"].fields["retries"] = int(fact.trigger == "retry")
            if fact.trigger == "start":
                self._end("queue", "started")
            elif fact.state == "queued":
                self._begin("queue", "queue", "task")
        elif fact.state == "failed":
            self._failed = True
        else:
            self._end("queue", fact.state)
            if fact.state == "review":
                self._begin("review", "wait review", "task", kind="review")
            self._end("task", fact.state, model=self._model)

    def _begin_stretch(self) -> None:
        agent, parent = self.spec.agent, self.spec.parent
        name, operation = (f"invoke_agent {agent}", "invoke_agent") if agent else ("command", None)
        span = self._begin("task", name, operation=operation, parent=parent, retries=0)
        if self.revision == 1:
            span.parent = ids.of_call(self._task) if parent else None
            self._begin("queue", "queue", "task")

    def _end_failed_stretch(self, why: dict[str, Any]) -> None:
        if self._failed:
            self._failed = False
            self._end("task", "failed", **{"error": "failed", "model": self._model} | why)

    def _tool_call(self, fact: f.ToolCall) -> None:
        key = f"tool {fact.id}"
        span = self._open.get(key)
        if span is None:
            if fact.status is None:
                return  # More about a call that has ended.
            # A call that is tried again repeats nothing but its id.
            span = self._begin(key, "", "turn", retries=0)
            _name_tool(span, self._failed_kinds.pop(fact.id, None))
            self._add("tool_calls", 1)
        if fact.kind:
            _name_tool(span, fact.kind)
        if fact.attempt:
            span.fields["retries"] = fact.attempt - 1
        if fact.status == "failed":
            self._failed_kinds[fact.id] = span.fields["tool"]
            if len(self._failed_kinds) > _FAILED_CALLS_KEPT:
                del self._failed_kinds[next(iter(self._failed_kinds))]
            self._end(key, "failed", error="tool_failed")
        elif fact.status in ("completed", "denied", "unknown"):
            self._end(key, fact.status)

    def _request_opened(self, request: Request) -> None:
        kind, call = str(request.__struct_config__.tag), None
        if isinstance(request, ApprovalRequest):
            call = request.tool_call
        elif isinstance(request, FailureRequest):
            # A span of its own, since the wait for a decision may never end.
            why = _explanation(request) | {"retries": max(len(request.tried) - 1, 0)}
            self._begin("failure", "failure", "turn", request=request.id, **why)
            self._end("failure", "failed")
            self._end_failed_stretch(why)
        key = f"request {request.id}"
        self._begin(key, f"wait {kind}", f"tool {call}", kind=kind, request=request.id)

    def _effect(self, fact: f.EffectReported) -> None:
        key = f"effect {fact.id}"
        if fact.status == "started":
            self._end(key, "unknown")
        if key not in self._open:
            # An effect that is done is reported again when its task is replayed.
            if fact.status != "started" and key in self._effects:
                return
            self._effects[key] = retries = self._effects.get(key, -1) + 1
            self._begin(key, "effect", self._innermost(), retries=retries)
        if fact.status != "started":
            self._end(key, fact.status, error="effect_failed" if fact.status == "failed" else None)

    def _subtask(self, fact: f.SubtaskChanged) -> None:
        subtask, key = fact.subtask, f"subtask {fact.subtask.id}"
        if subtask.id not in self._subtasks:
            self._subtasks.add(subtask.id)
            span = self._begin(key, "subtask", self._innermost(), subtask=subtask.id)
            span.id, span.client = ids.of_call(subtask.id), True
        if fact.usd is not None:
            self._add("cost", fact.usd, key)
        if subtask.state in _AT_REST:
            self._end(key, subtask.state, error="failed" if subtask.state == "failed" else None)

    def _innermost(self) -> str:
        """The tool call that began last, of those that are open."""
        return next((key for key in reversed(self._open) if key.startswith("tool ")), "turn")

    def _begin(self, key: str, name: str, under: str = "", **fields: Any) -> Span:
        above = self._open.get(under) or (under != "task" and self._open.get("turn"))
        above = above or self._open.get("task")
        parent = above.id if above else ids.of_span(self._task, "1 task")
        own = ids.of_span(self._task, f"{self.revision} {key.partition(' ')[0]}")
        fields |= {"task": self._task, "agent": self.spec.agent}
        span = self._open[key] = Span(name, own, parent, self._at, self._at, fields)
        return span

    def _end(self, key: str, outcome: str, **fields: Any) -> None:
        if span := self._open.pop(key, None):
            span.end = max(self._at, span.start)
            span.fields |= {"outcome": outcome, **fields}
            if isinstance(cost := span.fields.get("cost"), Decimal):
                span.fields["cost"] = float(cost)
            self._ended.append(span)

    def _end_all(self, *kinds: str, outcome: str) -> None:
        for key in [key for key in self._open if key.startswith(kinds)]:
            self._end(key, outcome)

    def _add(self, name: str, amount: int | Decimal, *also: str) -> None:
        for key in ("task", "turn", *also):
            if span := self._open.get(key):
                span.fields[name] = span.fields.get(name, 0) + amount


def _name_tool(span: Span, kind: str | None) -> None:
    """By its kind, since its title is content."""
    tool = kind if kind in _KINDS else "other"
    operation = "retrieval" if tool == "search" else "execute_tool"
    span.name = {"search": "retrieval", "validate": "validation"}.get(tool, f"execute_tool {tool}")
    span.client = tool == "fetch"
    span.fields |= {"tool": tool, "operation": operation}


def _explanation(failure: Fault | FailureRequest) -> dict[str, Any]:
    return {
        "error": failure.code if _CODE.fullmatch(failure.code) else "step_failed",
        "category": failure.category,
        "exit_status": failure.exit_status,
    }
