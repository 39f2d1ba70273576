"""The task, as its handler sees it."""

import base64
import copy
import functools
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, overload

import msgspec

from wakeful.core import ledger, limits
from wakeful.core.problems import Problem
from wakeful.core.shapes import NewCharge
from wakeful.sdk import effects, questions
from wakeful.sdk.errors import Failure
from wakeful.sdk.link import Answer, Proposal, Question, StepKind
from wakeful.sdk.results import Content, Saved, SubtaskResult
from wakeful.sdk.steps import Budget, run_step
from wakeful.sdk.work import Work, fingerprint

P = ParamSpec("P")
T = TypeVar("T")
Money = Decimal | str | int | float
_Method = Callable[Concatenate["Task", P], Coroutine[Any, Any, T]]


def _in_turn(method: _Method[P, T]) -> _Method[P, T]:
    @functools.wraps(method)
    async def guarded(task: "Task", /, *args: P.args, **kwargs: P.kwargs) -> T:
        with task._work.calling():
            return await method(task, *args, **kwargs)

    return guarded


class Task:
    """When cut-off work is continued the handler runs again, and finished calls are not redone."""

    def __init__(self, task_id: str, work: Work, traceparent: str | None) -> None:
        self.id = task_id
        self.traceparent = traceparent
        """The W3C trace context, to pass on to other services."""
        self.number = work.job.number
        """Which of the task's prompts this is, from 1."""
        self.memory: dict[str, Any] = copy.deepcopy(work.job.memory)
        """What the handler leaves here is here for the next prompt."""
        self._work = work
        self._said = ""
        self._subtasks: dict[str, str] = {}

    @property
    def stopping(self) -> bool:
        """Whether a cancellation is wakeful's stop, and not the end of this process."""
        return self._work.stopping

    @_in_turn
    async def say(self, text: str, *, join: bool = False) -> None:
        """Add a paragraph of Markdown to the reply or, with `join`, extend the last one."""
        if self._work.in_step:  # Only an unfinished step runs again, and it starts over.
            await self._work.link.say(text, join)
            return
        self._said = fingerprint(self._said, text)
        key = f"said:{self._said}"
        if not self._work.journal.get(key):
            await self._work.link.say(text, join)
            self._work.journal.stage(key, True)

    @_in_turn
    async def progress(self, done: int, total: int, label: str | None = None) -> None:
        if not (isinstance(done, int) and isinstance(total, int) and 0 <= done <= total):
            raise ValueError(f"Progress is a count from 0 to its total, not {done} of {total}")
        await self._work.link.notify("progress", done=done, total=total, label=label)

    @overload
    async def ask(
        self, /, question: str, options: Sequence[str] = (), *, detail: str | None = None
    ) -> str: ...
    @overload
    async def ask(
        self,
        /,
        question: str,
        options: Sequence[str],
        *,
        multiple: Literal[True],
        detail: str | None = None,
    ) -> list[str]: ...
    @_in_turn
    async def ask(
        self,
        question: str,
        options: Sequence[str] = (),
        *,
        multiple: bool = False,
        detail: str | None = None,
    ) -> Answer:
        """The option that the person chose, or with no options their words. Raises Skipped."""
        if isinstance(options, str) or not all(isinstance(option, str) for option in options):
            raise TypeError("options must be a list of strings")
        if not question.strip() or (multiple and not options):
            raise ValueError("A question needs words, and a multiple choice needs options")
        asked = Question(question, tuple(options), multiple, detail)
        key = self._work.key("ask", question, frozenset(options), multiple)
        return await questions.ask(self._work, key, asked)

    @_in_turn
    async def step(
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        attempts: int = 3,
        delay: float = 1,
        skippable: bool = False,
        kind: StepKind = "other",
    ) -> Any:
        """Call `function(*args)` and record its result. None if the person skips it.

        It is tried `attempts` times, with waits that start at `delay` seconds and grow fourfold.
        After that the person is shown what was tried, and decides.
        """
        budget = Budget(attempts, delay, skippable)
        return await run_step(self._work, name, function, args, budget, kind)

    @_in_turn
    async def permit(
        self,
        title: str,
        *,
        kind: str = "other",
        resource: str | None = None,
        scope: str | None = None,
    ) -> None:
        """Ask leave for something that changes nothing, such as a retrieval. Raises Denied."""
        await effects.permit(self._work, Proposal(title, kind, resource, scope=scope))

    @_in_turn
    async def effect(
        self,
        title: str,
        function: Callable[..., Any],
        *,
        fields: effects.FieldSource | None = None,
        kind: str | None = None,
        resource: str | None = None,
        destination: str | None = None,
        scope: str | None = None,
        effect: str | None = None,
        irreversible: bool = False,
        compensation: str | None = None,
        idempotent: bool = False,
        attempts: int | None = None,
        delay: float = 1,
        skippable: bool = False,
    ) -> Any:
        """Ask for approval of exactly this, then call `function(idempotency_key, **fields)`.

        `fields` may be a function that returns them. It is called again after the approval, and
        if they have changed the person is asked again. `compensation` says how to undo the
        effect. Only an `idempotent` one is retried, or run again after a crash, without asking.
        Raises Denied.
        """
        kind = kind or ("export" if title.lower().startswith("export ") else "other")
        proposal = Proposal(title, kind, resource, destination, scope, effect, irreversible)
        if attempts is None:
            attempts = 3 if idempotent else 1
        budget = Budget(attempts, delay, skippable)
        proposed = effects.Effect(self._work, proposal, function, fields or {}, compensation)
        return await proposed.run(budget, idempotent)

    @_in_turn
    async def artifact(
        self, name: str, content: str | bytes, *, final: bool = False, media_type: str | None = None
    ) -> Saved:
        """Publish a version: a draft, unless it is `final`. It never replaces a person's edit."""
        if not isinstance(content, str | bytes):
            raise TypeError(f"An artifact is text or bytes, and not a {type(content).__name__}")
        data = content.encode(errors="replace") if isinstance(content, str) else content
        if len(data) > limits.ARTIFACT_BYTES:
            reason = f"The artifact {name} is larger than {limits.ARTIFACT_BYTES >> 20} MiB"
            raise Failure(reason, "too_large", final=True)
        key = self._work.key("artifact", name, content, final)
        saved: Saved | None = self._work.journal.get(key)
        if saved is None:
            text = isinstance(content, str)
            body = {"text": content} if text else {"base64": base64.b64encode(data).decode()}
            reply = await self._work.link.call(
                "artifact", name=name, media_type=media_type, final=final, **body
            )
            saved = msgspec.convert(reply, Saved)
            self._work.journal.put(key, saved)
        return saved

    @_in_turn
    async def read_artifact(self, name: str, *, subtask: str | None = None) -> Content:
        """An artifact as it is now, a person's edit included. A replay reads it afresh."""
        reply = await self._work.link.call("read_artifact", name=name, task=subtask)
        return msgspec.convert(reply | {"data": reply["base64"]}, Content)

    @_in_turn
    async def charge(self, operation: str, usd: Money) -> None:
        """Report a cost. Within a task, an operation counts once however often it is reported."""
        await self._enter(operation=operation, usd=_amount(usd, "usd"))

    @_in_turn
    async def refund(self, operation: str, usd: Money, *, of: str) -> None:
        """Give back some or all of what the operation `of` cost."""
        await self._enter(operation=operation, usd=_amount(usd, "usd"), kind="refund", of=of)

    async def _enter(self, **entry: Any) -> None:
        msgspec.convert(entry, NewCharge)  # A notification gets no reply, so check it here.
        await self._work.link.notify("charge", **entry)

    @_in_turn
    async def start_subtask(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        title: str | None = None,
        budget: Money | None = None,
    ) -> str:
        """Start a sub-task, by default with this same agent, and return its id."""
        usd = None if budget is None else _amount(budget, "budget")
        key = self._work.key("subtask", prompt, agent)
        if (token := self._work.journal.get(key)) is None:
            self._work.journal.put(key, token := secrets.token_hex(16))
        reply = await self._work.link.call(
            "start_subtask", key=token, prompt=prompt, agent=agent, title=title, budget=usd
        )
        self._subtasks[reply["id"]] = key
        return str(reply["id"])

    @_in_turn
    async def await_subtask(self, subtask: str) -> SubtaskResult:
        """Wait until it has finished. Raises Failure if it failed or was canceled."""
        key = self._work.key("await", subtask)
        if (reply := self._work.journal.get(key)) is None:
            reply = await self._work.link.call("await_subtask", id=subtask)
            self._work.journal.put(key, reply)
        if reply["state"] in ("failed", "canceled"):
            if subtask in self._subtasks:
                self._work.failed_subtasks.add(self._subtasks[subtask])
            canceled = reply["state"] == "canceled"  # Someone's decision, so not to be retried.
            said = f"The sub-task {'was canceled' if canceled else 'failed'}"
            reason = ": ".join(filter(None, (said, reply.get("reason"))))
            raise Failure(reason, f"subtask_{reply['state']}", final=canceled)
        cost = None if reply.get("cost") is None else Decimal(str(reply["cost"]))
        return SubtaskResult(subtask, reply.get("result") or "", cost)


Handler = Callable[[Task, str], Awaitable[object]]


def _amount(value: Money, name: str) -> Decimal:
    try:
        return ledger.amount(Decimal(str(value)), name)
    except InvalidOperation:
        raise ValueError(f'{name} must be an amount such as "0.02", not {value!r}') from None
    except Problem as problem:
        raise ValueError(problem.detail) from None
