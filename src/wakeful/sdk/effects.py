"""Effects: approved as exactly what they are, recorded before they start, and not repeated."""

import asyncio
import copy
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from wakeful.sdk.errors import Denied
from wakeful.sdk.link import Proposal, Question
from wakeful.sdk.questions import ask
from wakeful.sdk.steps import Budget, Done, invoke, need_function, persist, report_success
from wakeful.sdk.work import Work, fingerprint

Fields = Mapping[str, Any]
FieldSource = Fields | Callable[[], Fields | Awaitable[Fields]]
Status = Literal["denied", "started", "failed", "skipped", "done"]

HAPPENED, RUN_AGAIN = "It happened: go on", "Run it again"
_CHANGED = "This changed after it was proposed, so the earlier approval was not used."
_NEAR_REPEAT = "Before the interruption, this was already started with other details."


@dataclass(frozen=True)
class Record:
    title: str
    status: Status
    fields: dict[str, Any]
    starts: int
    value: Any = None


async def permit(work: Work, proposal: Proposal) -> None:
    key = work.key("permit", proposal)
    approved = work.journal.get(key)
    if approved is None:
        work.journal.commit()
        approved = await work.link.approve(work.public_id(key), proposal, None)
        work.journal.put(key, approved)
        if approved:
            await work.link.update_step(work.public_id(key), "completed")
    if not approved:
        raise _denial(proposal)


class Effect:
    def __init__(
        self,
        work: Work,
        proposal: Proposal,
        function: Callable[..., Any],
        source: FieldSource,
        compensation: str | None,
    ) -> None:
        need_function(function)
        self._work = work
        self._proposal = proposal
        self._function = function
        self._source = source if callable(source) else copy.deepcopy(dict(source))
        self._compensation = compensation
        self._key = work.key("effect", proposal, None if callable(source) else _shown(source))
        self._id = work.public_id(self._key)
        self._fields: dict[str, Any] = {}
        self._starts = 0
        work.reached.add(self._key)

    async def run(self, budget: Budget, idempotent: bool) -> Any:
        record: Record | None = self._work.journal.get(self._key)
        if record is None:
            await self._get_approval()
        else:
            self._fields, self._starts = record.fields, record.starts
            if record.status == "denied":
                raise _denial(self._proposal)
            if record.status == "skipped":
                return None
            if record.status == "done":
                await self._report("done")  # A power cut may have lost the first report.
                return record.value
            if record.status == "failed":
                await self._get_approval()  # An approval dies with the process that asked.
            elif not idempotent and await self._happened():
                await self._settle("done")
                return None
        title = self._proposal.title
        done = await persist(self._work, self._key, title, "other", self._attempt, budget)
        if done is None:
            self._record("skipped")
        return done and done.value

    @property
    def _idempotency_key(self) -> str:
        """Other fields are another effect, and a service would refuse them under the same key."""
        return fingerprint(self._id, _shown(self._fields))

    async def _current_fields(self) -> dict[str, Any]:
        given = await invoke(self._source) if callable(self._source) else self._source
        return copy.deepcopy(dict(given))

    async def _get_approval(self) -> None:
        note = _NEAR_REPEAT if self._resembles_an_earlier_one() else None
        self._work.journal.commit()
        self._fields = await self._current_fields()
        while True:
            proposal = replace(self._proposal, fields=_shown(self._fields) or None)
            if not await self._work.link.approve(self._id, proposal, note):
                self._record("denied")
                raise _denial(proposal)
            approved, self._fields = self._fields, await self._current_fields()
            if fingerprint(_shown(approved)) == fingerprint(_shown(self._fields)):
                return
            note = _CHANGED

    def _resembles_an_earlier_one(self) -> bool:
        """As when a field holds the time, so that a replay does not recognise its own effect."""
        return any(
            key not in self._work.reached and record.title == self._proposal.title and record.starts
            for key, record in self._work.journal.under("effect:").items()
        )

    async def _happened(self) -> bool:
        proposal = self._proposal
        target = proposal.destination or proposal.resource or "its destination"
        question = Question(
            f"“{proposal.title}” was cut off. Did it happen?",
            (HAPPENED, RUN_AGAIN),
            detail=f"Check {target}. Its idempotency key is {self._idempotency_key}",
        )
        return await ask(self._work, f"ask:{self._key}{self._starts}", question) == HAPPENED

    async def _attempt(self) -> Done:
        """A stop waits for an effect that has begun, so that its true outcome is recorded."""
        running = asyncio.ensure_future(self._perform())
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            while not running.done():
                try:
                    await asyncio.wait([running])
                except asyncio.CancelledError:
                    continue
            raise

    async def _perform(self) -> Done:
        if self._work.stopping:
            raise asyncio.CancelledError
        self._starts += 1
        await self._settle("started")
        try:
            fields = copy.deepcopy(self._fields)
            value = await invoke(self._function, self._idempotency_key, **fields)
        except Exception:
            await self._settle("failed")
            raise
        try:
            self._record("done", value)
        except TypeError:  # It did happen. A result that cannot be kept must not repeat it.
            self._record("done")
        await self._report("done")
        await report_success(self._work, self._key)
        return Done(value)

    async def _settle(self, status: Literal["started", "failed", "done"]) -> None:
        self._record(status)
        await self._report(status)

    def _record(self, status: Status, value: Any = None) -> None:
        record = Record(self._proposal.title, status, self._fields, self._starts, value)
        self._work.journal.put(self._key, record)

    async def _report(self, status: str) -> None:
        await self._work.link.notify(
            "effect",
            id=self._idempotency_key,
            title=self._proposal.title,
            status=status,
            compensation=self._compensation,
        )


def _denial(proposal: Proposal) -> Denied:
    return Denied(f"“{proposal.title}” was not approved")


def _shown(fields: Fields) -> dict[str, Any]:
    """Fields as the person sees them. What cannot be shown cannot be approved."""
    shown: dict[str, Any] = msgspec.to_builtins(dict(fields), str_keys=True, enc_hook=_path)
    return shown


def _path(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"An effect's fields must be plain data, and not a {type(value).__name__}")
