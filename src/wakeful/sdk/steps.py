"""Running a function within a retry budget, and asking the person once that is spent."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from wakeful.core import limits
from wakeful.core.requests import Attempt
from wakeful.core.text import one_line
from wakeful.sdk.errors import Declined, Failure, cause, explain
from wakeful.sdk.link import StepKind
from wakeful.sdk.work import Work

_LONGEST_DELAY = 60


@dataclass(frozen=True)
class Budget:
    attempts: int
    delay: float
    skippable: bool

    def __post_init__(self) -> None:
        if not 1 <= self.attempts <= limits.ATTEMPTS:
            raise ValueError(f"attempts must be from 1 to {limits.ATTEMPTS}, not {self.attempts}")
        if not 0 <= self.delay <= limits.SECONDS:
            raise ValueError(f"delay must be a number of seconds, not {self.delay}")

    def delays(self) -> list[float]:
        longest = max(self.delay, _LONGEST_DELAY)
        return [0, *(min(self.delay * 4**n, longest) for n in range(self.attempts - 1))]


@dataclass(frozen=True)
class Done:
    value: Any = None


def need_function(function: object) -> None:
    if not callable(function):
        raise TypeError(f"Give the function itself and not its result, which was {function!r:.80}")


async def invoke(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A plain function gets a thread, so that a stop is still heard while it runs."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.to_thread(function, *args, **kwargs)
    return await result if inspect.isawaitable(result) else result


async def run_step(
    work: Work,
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    budget: Budget,
    kind: StepKind,
) -> Any:
    need_function(function)
    key = work.key("step", name, function, args)
    if recorded := work.journal.get(key):
        return recorded.value

    async def attempt() -> Done:
        return Done(await invoke(function, *args))

    done = await persist(work, key, name, kind, attempt, budget)
    work.journal.put(key, done or Done())
    if done:
        await report_success(work, key)
    return done and done.value


async def persist(
    work: Work,
    key: str,
    name: str,
    kind: StepKind,
    attempt: Callable[[], Awaitable[Done]],
    budget: Budget,
) -> Done | None:
    """Try until it works. None if the person skips it."""
    step_id = work.public_id(key)
    while True:
        await work.link.begin_step(step_id, name, kind)
        tried: list[Attempt] = []
        for number, delay in enumerate(budget.delays(), 1):
            if tried:
                news = f"Attempt {number - 1} of {budget.attempts} failed: {tried[-1].result}"
                await work.link.update_step(step_id, "in_progress", news, number)
                await asyncio.sleep(delay)
            began = datetime.now(UTC)
            try:
                with work.attempt(key):
                    return await attempt()
            except Exception as raised:
                error = cause(raised)
                if isinstance(error, Declined):
                    await work.link.update_step(step_id, "failed", explain(error))
                    raise
                traceback.print_exc()
            tried.append(Attempt(number, began, delay, explain(error)))
            if isinstance(error, Failure) and error.final:
                break
        work.journal.put(f"failed:{key}", True)
        await work.link.update_step(step_id, "failed", tried[-1].result)
        reply = await work.link.call(
            "step_failed",
            headline=f"The step “{one_line(name, limits.TITLE_CHARS)}” did not work",
            reason=tried[-1].result,
            code=error.code if isinstance(error, Failure) else "step_failed",
            tried=tried,
            skippable=budget.skippable,
        )
        if reply["decision"] == "skip":
            return None
        if reply["decision"] != "retry":
            raise asyncio.CancelledError


async def report_success(work: Work, key: str) -> None:
    await work.link.update_step(work.public_id(key), "completed")
    if work.journal.get(f"failed:{key}"):  # Perhaps in an earlier process.
        await work.link.notify("step_worked")
