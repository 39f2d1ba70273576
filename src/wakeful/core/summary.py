"""What a task has done, gathered from its events."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from wakeful.core import facts as f
from wakeful.core import limits
from wakeful.core.events import Event
from wakeful.core.states import State

Outcome = Literal["done", "failed", "under_way", "unknown"]

_CHANGING_KINDS = frozenset({"edit", "delete", "move", "execute"})
_OUTCOMES: dict[str, Outcome] = {
    "completed": "done",
    "done": "done",
    "failed": "failed",
    "unknown": "unknown",
}


class Effect(Struct):
    """A command, a change to files, or an effect that the agent declared."""

    title: str
    outcome: Outcome
    at: datetime
    compensation: str | None = None
    """The step that undoes it, if the agent named one."""


class Period(Struct):
    state: State
    start: datetime
    end: datetime | None = None


class Entry(Struct):
    at: datetime
    charge: f.Charged


class Summary(Struct):
    prompt: str | None = None
    result: str = ""
    """The agent's last words, in Markdown; for a command, the end of its output."""
    plan: tuple[f.PlanStep, ...] = ()
    tool_calls: int = 0
    files: list[str] = []
    effects: list[Effect] = []
    """The latest thousand."""
    earlier_effects: int = 0
    timeline: list[Period] = []
    ledger: list[Entry] = []


def summarise(events: Iterable[Event]) -> Summary:
    gatherer = _Gatherer()
    for event in events:
        gatherer.add(event.data, event.at)
    return gatherer.finish()


class _Gatherer:
    def __init__(self) -> None:
        self.summary = Summary()
        self.plain = False
        self.words: list[str] = []
        self.reply_over = False
        self.open_calls: dict[str, f.ToolCall] = {}
        self.effects: dict[str, Effect] = {}
        self.files: dict[str, None] = {}

    def add(self, fact: f.Fact, at: datetime) -> None:
        summary = self.summary
        match fact:
            case f.ToolCall():
                self.reply_over = True
                self._tool_call(fact, at)
            case f.Text():
                self.words = [] if self.reply_over else self.words
                self.words.append(fact.text)
                self.reply_over = False
            case f.Output() if self.plain:
                self.words = [("".join(self.words) + fact.text)[-4000:]]
            case f.Created():
                self.plain = fact.spec.command is not None
                summary.timeline.append(Period("queued", at))
            case f.MessageQueued() if summary.prompt is None:
                summary.prompt = fact.text
            case f.StateChanged():
                for period in summary.timeline[-1:]:
                    period.end = at
                summary.timeline.append(Period(fact.state, at))
            case f.Planned():
                summary.plan = fact.steps
            case f.Charged():
                summary.ledger.append(Entry(at, fact))
            case f.EffectReported():
                outcome = _OUTCOMES.get(fact.status, "under_way")
                self._effect(fact.id, Effect(fact.title, outcome, at, fact.compensation))
            case f.TurnEnded():
                self.reply_over = True
                self.open_calls.clear()
                for effect in self.effects.values():
                    if effect.outcome == "under_way":
                        effect.outcome = "unknown"

    def _tool_call(self, update: f.ToolCall, at: datetime) -> None:
        known = self.open_calls.pop(update.id, None)
        if known is None and update.status is None:
            return  # A late detail of a finished call.
        self.summary.tool_calls += known is None
        known = known or update
        call = f.ToolCall(
            id=update.id,
            title=update.title or known.title,
            kind=update.kind or known.kind,
            status=update.status or known.status,
            locations=update.locations or known.locations,
            diffs=update.diffs or known.diffs,
        )
        if call.status in ("pending", "in_progress"):
            self.open_calls[call.id] = call
        if call.kind not in _CHANGING_KINDS or call.status == "pending":
            return
        if call.status == "denied":
            self.effects.pop(call.id, None)
            return
        outcome = _OUTCOMES.get(call.status or "", "under_way")
        self._effect(call.id, Effect(call.title or "", outcome, at))
        if outcome == "done" and call.kind != "execute":
            paths = [diff.path for diff in call.diffs or ()] or call.locations or ()
            self.files.update(dict.fromkeys(paths))

    def _effect(self, key: str, effect: Effect) -> None:
        self.effects[key] = effect
        if len(self.effects) > limits.PAGE:
            del self.effects[next(iter(self.effects))]
            self.summary.earlier_effects += 1

    def finish(self) -> Summary:
        self.summary.result = "".join(self.words)
        self.summary.effects = list(self.effects.values())
        self.summary.files = list(self.files)
        return self.summary
