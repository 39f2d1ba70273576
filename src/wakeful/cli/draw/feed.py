"""A task's events as a transcript. A line is given out once nothing can change it any more."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from wakeful.cli.draw import diffs, requests
from wakeful.cli.draw.markdown import markdown, split_finished
from wakeful.cli.draw.values import moment
from wakeful.cli.output import Style, Styled, columns, fit, fold, hang, join, less, paint, printed
from wakeful.core import facts as f
from wakeful.core import wording
from wakeful.core.events import Event
from wakeful.core.ledger import usd
from wakeful.core.reducer import settle
from wakeful.core.requests import Request
from wakeful.core.states import TERMINAL
from wakeful.core.text import visible
from wakeful.core.views import TaskView, present_request

_CALL_ENDS: dict[str | None, tuple[str, Style, str]] = {
    "completed": ("✓ ", "ok", ""),
    "failed": ("✗ ", "error", ""),
    "denied": ("⊘ ", "warning", " (not allowed)"),
    "unknown": ("? ", "warning", " (its outcome is not known)"),
}
_PLAN_MARKS = {"completed": "[x]", "in_progress": "[>]"}
_OUTPUT_LINES = 4
_HELD_CHARS = 1 << 16


class Feed:
    """`full` adds thinking, whole outputs and diffs. While `asking`, the caller shows requests."""

    def __init__(self, task: TaskView, full: bool = False, asking: bool = False) -> None:
        self._plain = task.command is not None
        self._full = full
        self._asking = asking
        self._requests: dict[str, Request] = {request.id: request for request in task.pending}
        self._calls: dict[str, f.ToolCall] = {}
        self._named: set[str] = set()
        self._folder = task.workspace.path if task.workspace else task.cwd
        self._messages: dict[str, f.MessageQueued] = {}
        self._subtasks: set[str] = set()
        self._thought = ""
        self._held = ""
        self._held_kind = ""
        self._lines: list[Styled] = []
        self.last = ""
        """The kind of the latest lines."""
        self._told = task.note
        if task.note:
            self._note(task.note, "warning", "⚠ ")

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._add(event.data, event.at)
        if self._held_kind == "text":
            done, self._held = split_finished(self._held)
            self._emit("text", markdown(done))
        elif self._held:
            done, newline, rest = printed(self._held.removesuffix("\r")).rpartition("\n")
            if len(rest) > _HELD_CHARS:
                self.flush()
            elif newline:
                self._held = rest + "\r" * self._held.endswith("\r")
                self._emit(self._held_kind, self._stream_lines(done))

    def write(self, kind: str, lines: list[Styled]) -> None:
        """Add lines after all that came before. A change of kind makes a new paragraph."""
        if lines:
            self.flush()
            self._emit(kind, lines)

    def flush(self) -> None:
        held, self._held = self._held, ""
        if held and self._held_kind == "text":
            self._emit("text", markdown(held))
        elif held:
            self._emit(self._held_kind, self._stream_lines(printed(held).removesuffix("\n")))

    def take(self) -> list[Styled]:
        lines, self._lines = self._lines, []
        return lines

    def catch_up(self) -> None:
        """Stop waiting for the rest of a reply, and name each open tool call, once."""
        if self._held_kind == "text":
            self.flush()
        lines = zip(self._calls, self.open_calls(), strict=True)
        self.write("step", [line for call, line in lines if call not in self._named])
        self._named = set(self._calls)

    def finish(self) -> list[Styled]:
        """Everything that is left, finished or not."""
        self.catch_up()
        self.flush()
        return self.take()

    def unfinished(self) -> list[Styled]:
        """The end of the text that is still being written."""
        if self._thought:
            return [Styled(), *hang("  ", " ".join(self._thought.split()), "dim")[-2:]]
        text = printed(self._held[-2000:]).strip("\n")
        if text and self._held_kind == "text":
            return [Styled(), *(x for line in text.split("\n") for x in hang("  ", line))]
        return self._stream_lines(text) if text else []

    def open_calls(self) -> list[Styled]:
        marks = {"in_progress": paint("● ", "running"), "pending": paint("○ ", "dim")}
        return [
            join(marks[call.status or "pending"], fit(call.title or "", less(columns(), 2)))
            for call in self._calls.values()
        ]

    def _emit(self, kind: str, lines: list[Styled]) -> None:
        if not lines:
            return
        run_on = kind == self.last and kind in ("step", "output", "thought")
        if self.last and not run_on and (self.last, kind) != ("request", "verdict"):
            self._lines.append(Styled())
        self._lines += lines
        self.last = kind

    def _hold(self, kind: str, text: str) -> None:
        if kind != self._held_kind:
            self.flush()
        self._held_kind = kind
        self._held += text

    def _stream_lines(self, text: str) -> list[Styled]:
        if self._plain:
            return [join(line) for line in text.split("\n")]
        return [x for line in text.split("\n") for x in hang(paint("  ┆ ", "dim"), line, "dim")]

    def _note(self, text: str, tone: Style = "dim", mark: str = "· ") -> None:
        self.write("step", hang(paint(mark, tone), text, "dim" if tone == "dim" else "neutral"))

    def _add(self, fact: f.Fact, at: datetime) -> None:
        thought, self._thought = self._thought, ""
        match fact:
            case f.ToolCall():
                self._tool_call(fact)
            case f.Text():
                self._hold("text", fact.text)
            case f.Output() if self._plain or self._full:
                self._hold("output", fact.text)
            case f.Thought() if self._full:
                self._hold("thought", fact.text)
            case f.Thought():
                self.flush()
                self._thought = (thought + fact.text)[-400:]
            case f.MessageQueued():
                self._messages[fact.id] = fact
            case f.MessageWithdrawn() if withdrawn := self._messages.pop(fact.id, None):
                self._note(f"Withdrawn: {fit(withdrawn.text, 80)}")
            case f.TurnStarted() if fact.message:
                queued = self._messages.pop(fact.message.id, None)
                text = queued.text if queued else fact.message.preview
                style: Style = "dim" if queued and queued.purpose else "bold"
                self.write("message", hang(paint("› ", "running"), text.strip(), style))
            case f.TurnEnded():
                self.flush()
                self._calls.clear()
            case f.RequestOpened():
                self._requests[fact.request.id] = opened = present_request(fact.request)
                if not self._asking:
                    self.write("request", requests.request(opened))
            case f.RequestSettled() if known := self._requests.pop(fact.id, None):
                settled = settle(known, fact, at)
                if settled.state == "retrying":
                    self._requests[fact.id] = settled
                self.write("verdict", requests.verdict(settled))
            case f.RequestDelivered() if fact.delivery == "never":
                self._note("A response never reached the agent", "warning", "⚠ ")
            case f.RequestDelivered() if fact.delivery == "uncertain":
                self._note("Whether a response reached the agent is not known", "warning", "⚠ ")
            case f.WorkspaceChanged():
                self._folder = fact.workspace.path
            case f.Planned():
                steps = (f"{_PLAN_MARKS.get(s.status, '[ ]')} {s.text}" for s in fact.steps)
                self.write("plan", [x for step in steps for x in hang("  ", step, "dim")])
            case _:
                self._news(fact)

    def _news(self, fact: f.Fact) -> None:
        match fact:
            case f.Notice() if fact.text == self._told:
                self._told = None
            case f.Notice(tone="warning"):
                self._note(fact.text, "warning", "⚠ ")
            case f.Notice():
                self._note(fact.text)
            case f.EffectReported(status="done"):
                undo = f" (to undo it: {fact.compensation})" if fact.compensation else ""
                self._note(f"Done: {fact.title}{undo}")
            case f.ArtifactSaved(version=version):
                what = (
                    f"edited by {version.by}"
                    if version.by
                    else "final"
                    if version.final
                    else "draft"
                )
                self._note(f"Saved {fact.name}, version {version.number} ({what})")
            case f.AttemptFailed(attempt=attempt, retry=retry) if retry:
                text = f"Attempt {attempt.number}: {attempt.result}"
                self._note(f"{text}. Trying again at {moment(retry.at)}", "warning", "↻ ")
            case f.Interrupted():
                self._note("Interrupted by restart", "warning", "⚠ ")
            case f.RecoveryEnded(succeeded=True) if not self._plain:
                self._note("The agent is back")
            case f.ObserverAttached(previous_dead=True) if fact.observer.kind == "server":
                self._note("Server restarted", mark="↻ ")
            case f.StopRequested():
                self._note(f"{fact.by} asked for a stop")
            case f.TurnStopRequested():
                self._note(f"{fact.by} stopped the turn")
            case f.BudgetRaised():
                self._note(f"{fact.by} raised the budget to {usd(fact.budget)}")
            case f.SubtaskChanged(subtask=subtask):
                ended = subtask.state in TERMINAL
                if ended == (subtask.id in self._subtasks):
                    self._subtasks ^= {subtask.id}
                    state = wording.STATES[subtask.state].label if ended else "Started"
                    self._note(f"{state}: sub-task {subtask.id}, {fact.title}", mark="↳ ")
            case f.Charged() if self._full:
                self._note(f"{fact.kind.capitalize()} of {usd(fact.usd)}: {fact.operation}")

    def _tool_call(self, update: f.ToolCall) -> None:
        call = self._calls.pop(update.id, None)
        if call is None and not (update.status and update.title):
            return  # A late detail of a call that was shown, or of one from before this feed.
        if call is not None:
            changes = {name: getattr(update, name) for name in update.__struct_fields__}
            call = replace(call, **{name: new for name, new in changes.items() if new is not None})
        call = call or update
        if call.more:
            output = (call.output or "") + call.more
            call = replace(call, more=None, output=output if self._full else output[-_HELD_CHARS:])
        if call.status in _CALL_ENDS:
            self.write("step", self._finished_call(call))
        else:
            self.flush()
            self._calls[call.id] = call

    def _finished_call(self, call: f.ToolCall) -> list[Styled]:
        mark, tone, outcome = _CALL_ENDS[call.status]
        room = columns()
        if self._full:
            lines = hang(paint(mark, tone), (call.title or "") + outcome)
        else:
            title = fit(call.title or "", less(room, 2 + len(outcome)))
            lines = [join(paint(mark, tone), title, paint(outcome, "dim"))]
        for diff in call.diffs or () if call.status == "completed" else ():
            rows = diff.patch.removesuffix("\n").split("\n")
            added, removed = (sum(row[:1] == sign for row in rows) for sign in "+-")
            path = paint(fit(diff.path.removeprefix(f"{self._folder}/"), less(room, 16)), "dim")
            lines.append(join("  ", path, " ", diffs.counts(added, removed)))
            if self._full:
                lines += [join("  ", paint(visible(row), diffs.style_of(row))) for row in rows]
        if call.output and (self._full or call.kind == "execute" or call.status == "failed"):
            lines += self._call_output(printed(call.output).strip("\n"), less(room, 4))
        return lines

    def _call_output(self, output: str, room: int | None) -> list[Styled]:
        rows = fold(output, room) if self._full else output.split("\n")
        if not self._full:
            hidden = len(rows) - _OUTPUT_LINES
            if hidden > 1:
                rows = [f"… {hidden:,} more above", *rows[hidden:]]
            rows = [fit(row, room) for row in rows]
        return [paint(f"  │ {row}", "dim") for row in rows]
