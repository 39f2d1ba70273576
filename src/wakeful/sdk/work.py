"""One run of a handler: how its calls are named, so that a replay finds their records."""

import asyncio
import functools
import hashlib
import json
import os
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import msgspec

from wakeful.sdk.errors import Failure, cause
from wakeful.sdk.journal import Journal
from wakeful.sdk.link import Link


@dataclass(frozen=True)
class Job:
    """A prompt, and what the handler knew when it came. It lasts through any number of runs."""

    prompt: str
    number: int
    memory: dict[str, Any]
    id: str = field(default_factory=lambda: secrets.token_hex(16))


@dataclass
class _Scope:
    key: str
    seen: Counter[str] = field(default_factory=Counter)


_step: ContextVar[_Scope | None] = ContextVar("step", default=None)


class Work:
    def __init__(self, job: Job, journal: Journal, link: Link) -> None:
        self.job = job
        self.journal = journal
        self.link = link
        self.stopping = False
        self.reached: set[str] = set()
        """The keys of the effects that this run has come to."""
        self.failed_subtasks: set[str] = set()
        self._top = _Scope("")
        self._callers: list[asyncio.Task[Any]] = []
        self._over = False

    @property
    def in_step(self) -> bool:
        return _step.get() is not None

    def key(self, kind: str, *identity: object) -> str:
        """By content and not by order, which can differ between runs of concurrent calls."""
        scope = _step.get() or self._top
        name = fingerprint(kind, identity)
        scope.seen[name] += 1
        return f"{kind}:{scope.key}{name}.{scope.seen[name]}/"

    def public_id(self, key: str) -> str:
        """The same in every run of this job, and in no other job."""
        return fingerprint(self.job.id, key)

    @contextmanager
    def attempt(self, key: str) -> Iterator[None]:
        """Calls made inside a step are numbered within it, and from one again in each attempt."""
        path = key.partition(":")[2]
        token = _step.set(_Scope(path))
        try:
            yield
        except Exception as error:
            self.prepare_retry(cause(error), path)
            raise
        finally:
            _step.reset(token)

    def prepare_retry(self, error: BaseException, path: str = "") -> None:
        """Forget the records under a path from which a retry could only fail in the same way."""
        stale = {key for key in self.failed_subtasks if key.startswith(f"subtask:{path}")}
        self.failed_subtasks -= stale
        if isinstance(error, Failure) and error.afresh:
            for kind in ("step", "ask", "artifact", "subtask"):
                stale.update(self.journal.under(f"{kind}:{path}"))
        for key in stale:
            self.journal.delete(key)
        self.journal.commit()

    @contextmanager
    def calling(self) -> Iterator[None]:
        caller = asyncio.current_task()
        if self._over or caller is None:
            raise RuntimeError("This task's handler has already returned")
        self._callers.append(caller)
        try:
            yield
        finally:
            self._callers.remove(caller)

    async def end(self) -> None:
        """Cancel the calls that the handler left behind: none may act once its turn is over."""
        self._over = True
        if left := set(self._callers):
            for caller in left:
                caller.cancel()
            await asyncio.wait(left)


def fingerprint(*values: object) -> str:
    text = json.dumps([_plain(value) for value in values])
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _plain(value: object) -> object:
    """The data in a value. Of anything else, such as a client or a function, only the type."""
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    try:
        return msgspec.to_builtins(value, enc_hook=_data, str_keys=True, order="deterministic")
    except (TypeError, RecursionError):
        return type(value).__name__


def _data(value: Any) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, functools.partial):
        return [value.args, value.keywords]
    return value.model_dump() if hasattr(type(value), "model_dump") else type(value).__name__
