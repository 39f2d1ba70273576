"""A task's record as a Markdown document."""

import re
import shlex
from collections.abc import Iterable, Iterator
from datetime import datetime

from wakeful.core import facts as f
from wakeful.core import wording
from wakeful.core.events import Event
from wakeful.core.proposals import display
from wakeful.core.questions import spoken
from wakeful.core.reducer import settle
from wakeful.core.requests import ApprovalRequest, FailureRequest, QuestionRequest, Request
from wakeful.core.text import visible
from wakeful.core.views import TaskView

_MARKUP = re.compile(r"[\\`*_\[\]<>#&~|]")
_BLOCK_CHARS = 1 << 20


def heading(task: TaskView) -> str:
    space = task.workspace
    facts = {
        "Task": task.id,
        "State": task.state_label,
        "Agent": task.agent,
        "Command": task.command and shlex.join(task.command),
        "Folder": task.cwd,
        "Runner": task.runner,
        "Branch": space and space.branch,
        "Merged as": space and space.merged,
        "Created": _moment(task.created_at),
        "Cost": None if task.cost is None else f"{task.cost} USD",
    }
    lines = "".join(f"- {name}: {_plain(value)}\n" for name, value in facts.items() if value)
    return f"# {_plain(task.title)}\n\n{lines}"


class Transcript:
    """Takes the events a page at a time, so that a task of any length can be written out."""

    def __init__(self) -> None:
        self._kind: type[f.Fact] | None = None
        self._pieces: list[str] = []
        self._size = 0
        self._calls: dict[str, str] = {}
        self._requests: dict[str, Request] = {}
        self._listing = False

    def add(self, events: Iterable[Event]) -> str:
        return "".join(block for event in events for block in self._blocks(event))

    def finish(self) -> str:
        """Also ends each run of streamed pieces."""
        text, self._pieces, self._size = "".join(self._pieces), [], 0
        if not text.strip():
            return ""
        return self._block(_quoted(text) if self._kind is f.Text else _fenced(text))

    def _blocks(self, event: Event) -> Iterator[str]:
        fact = event.data
        if isinstance(fact, f.Text | f.Output):
            if type(fact) is not self._kind or self._size > _BLOCK_CHARS:
                yield self.finish()
            self._kind = type(fact)
            self._pieces.append(fact.text)
            self._size += len(fact.text)
        elif text := self._words(fact, event.at):
            yield self.finish()
            yield self._block(text)

    def _block(self, text: str) -> str:
        listed, self._listing = self._listing, text.startswith("- ")
        return f"{text}\n" if listed and self._listing else f"\n{text}\n"

    def _words(self, fact: f.Fact, at: datetime) -> str | None:
        match fact:
            case f.MessageQueued():
                return f"## From {_plain(fact.by)}, {_moment(at)}\n\n{_fenced(fact.text)}"
            case f.MessageWithdrawn():
                return f"- A waiting message was withdrawn by {_plain(fact.by)}"
            case f.ToolCall():
                title = self._calls[fact.id] = fact.title or self._calls.get(fact.id, "")
                if fact.status not in (None, "pending", "in_progress"):
                    del self._calls[fact.id]
                    return f"- Tool call, {fact.status}: {_plain(title)}"
            case f.RequestOpened():
                self._requests[fact.request.id] = fact.request
                return _request(fact.request)
            case f.RequestSettled() if fact.id in self._requests:
                request = self._requests[fact.id] = settle(self._requests[fact.id], fact, at)
                return _outcome(request)
            case f.EffectReported():
                return f"- Effect, {fact.status}: {_plain(fact.title)}"
            case f.ArtifactSaved():
                return f"- Artifact saved: {_plain(fact.name)}, version {fact.version.number}"
            case f.Notice():
                return f"- {_plain(fact.text)}"
            case f.Interrupted():
                return f"- Interrupted by restart, {_moment(at)}"
            case f.StateChanged() if fact.state not in ("working", "needs_input"):
                return f"- {wording.STATES[fact.state].label}, {_moment(at)}"
        return None


def _request(request: Request) -> str:
    if isinstance(request, ApprovalRequest):
        lines = [f"{line.label}: {line.text}" for line in display(request.proposal)]
    elif isinstance(request, FailureRequest):
        lines = [request.reason, request.stderr or ""]
    else:
        lines = []
        for question in request.questions:
            lines += [question.prompt, *(f"- {option.label}" for option in question.options)]
    details = _fenced("\n".join(lines))
    return f"**{_plain(request.headline)}**\n\n{details}"


def _outcome(request: Request) -> str:
    given = (request.response and request.response.answers) or {}
    asked = request.questions if isinstance(request, QuestionRequest) else ()
    answers = "; ".join(spoken(q, given[q.id]) for q in asked if q.id in given)
    return f"- {_plain(': '.join(filter(None, (wording.verdict(request), answers))))}"


def _moment(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M %Z}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))


def _fenced(text: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in ("", *re.findall("`+", text))))
    return f"{fence}text\n{text.rstrip()}\n{fence}"


def _quoted(markdown: str) -> str:
    """In a quotation, a code fence that an agent left open cannot take in what follows."""
    return "\n".join(f"> {line}".rstrip() for line in markdown.strip("\n").splitlines())
