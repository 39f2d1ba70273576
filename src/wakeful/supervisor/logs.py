"""The server's log: a JSON object a line, rotated, holding only the allowed fields."""

from __future__ import annotations

import errno
import logging
import os
import re
import traceback
from datetime import UTC, datetime
from logging.handlers import RotatingFileHandler
from pathlib import PurePath
from typing import TYPE_CHECKING

import msgspec

from wakeful import __version__
from wakeful.core.problems import Problem
from wakeful.home import Home
from wakeful.supervisor import fields

if TYPE_CHECKING:
    from wakeful.supervisor.commits import Commit
    from wakeful.supervisor.supervisor import Supervisor

log = logging.getLogger(__name__)

FILE_BYTES = 10 << 20
OLDER_FILES = 4
_EVENT = re.compile(r"[a-z_]+")
_CAUSES = 5


def configure(home: Home) -> None:
    """WAKEFUL_DEBUG adds debug lines, and the messages of errors, which can quote anything."""
    debug = os.environ.get("WAKEFUL_DEBUG", "") not in ("", "0")
    handler = RotatingFileHandler(home.log, "a", FILE_BYTES, OLDER_FILES, "utf-8", delay=True)
    handler.setFormatter(_Lines(debug))
    logging.raiseExceptions = False  # A full disk would otherwise print each line, unfiltered.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("wakeful").setLevel(logging.DEBUG if debug else logging.INFO)


def duty(supervisor: Supervisor) -> None:
    log.info("server_started", extra={"version": __version__, "kind": supervisor.database.kind})
    supervisor.writer.listeners.append(_follow)


def _follow(commit: Commit) -> None:
    for change in commit.changes:
        task = change.task
        if task.state != change.before.state:
            about = {"task": task.id, "agent": task.spec.agent, "state": task.state}
            log.info("state_changed", extra=about)
    for task_id in commit.removed:
        log.info("task_deleted", extra={"task": task_id})


class _Lines(logging.Formatter):
    def __init__(self, with_messages: bool) -> None:
        super().__init__()
        self._with_messages = with_messages

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith("wakeful.") and _EVENT.fullmatch(str(record.msg))
        # OpenTelemetry calls a collector that is down an error, but it is no fault of the server.
        highest = logging.WARNING if record.name.startswith("opentelemetry") else logging.ERROR
        line: dict[str, object] = {
            "level": logging.getLevelName(min(record.levelno, highest)).lower(),
            "at": datetime.fromtimestamp(record.created, UTC),
            "event": record.msg if ours else "message",
        }
        if ours:
            line |= fields.allowed(vars(record))
        else:
            line["source"] = _place(record.pathname, record.lineno, record.funcName)
            if self._with_messages:
                line["message"] = ascii(record.getMessage())
        if record.exc_info and (error := record.exc_info[1]):
            line["exceptions"] = self._chain(error, record.levelno >= logging.ERROR)
        return msgspec.json.encode(line).decode()

    def _chain(self, error: BaseException | None, with_stack: bool) -> list[dict[str, object]]:
        chain: list[dict[str, object]] = []
        while error and len(chain) < _CAUSES:
            entry: dict[str, object] = {"type": type(error).__qualname__}
            if code := _code(error):
                entry["code"] = code
            if self._with_messages:
                entry["message"] = ascii(str(error))
            if with_stack:
                entry["stack"] = [
                    _place(frame.f_code.co_filename, number, frame.f_code.co_name)
                    for frame, number in traceback.walk_tb(error.__traceback__)
                ][-30:]
            chain.append(entry)
            grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
            error = grouped or error.__cause__ or error.__context__
        return chain


def _code(error: BaseException) -> str | None:
    if isinstance(error, Problem):
        return error.code
    if isinstance(error, OSError):
        return errno.errorcode.get(error.errno or 0)
    return getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None)


def _place(file: str, line: int, function: str) -> str:
    return f"{'/'.join(PurePath(file).parts[-2:])}:{line} {function}"
