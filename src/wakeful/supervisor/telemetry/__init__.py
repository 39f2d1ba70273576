"""Traces and metrics. OpenTelemetry is not even imported unless an OTEL_* variable asks."""

from __future__ import annotations

import logging
from collections.abc import MutableMapping
from typing import TYPE_CHECKING, Any

from wakeful.core.reports import Check
from wakeful.supervisor.telemetry import ids, settings

if TYPE_CHECKING:
    from wakeful.supervisor.batch import Work
    from wakeful.supervisor.supervisor import Supervisor
    from wakeful.supervisor.telemetry.follower import Follower

log = logging.getLogger(__name__)

_follower: Follower | None = None
_refusal: Check | None = None


def duty(supervisor: Supervisor) -> None:
    global _follower, _refusal
    if not (settings.exporter_name("traces") or settings.exporter_name("metrics")):
        return
    # The variables may be meant for other programs, so none of this stops the server.
    try:
        from wakeful.supervisor.telemetry.follower import Follower

        _follower = Follower(supervisor)
    except (ImportError, LookupError, ValueError, OSError) as error:
        log.warning("telemetry_off", exc_info=error)
        mend = "Run `pip install 'wakeful[otel]'`, check the OTEL_* variables, and restart"
        _refusal = Check("telemetry", False, f"Nothing is exported: {error}", mend)
    else:
        supervisor.spawn(_follower.run())


def trace_context(work: Work) -> dict[str, Any]:
    """For the prompt of the task's open turn."""
    if _follower is None:
        return {}
    root = task = work.task
    while root.spec.parent:
        root = work.batch.peek(root.spec.parent).task
    trace, turn = ids.of_trace(root), ids.of_turn(task.id, task.turns)
    return {"traceparent": f"00-{trace:032x}-{turn:016x}-{_follower.exporter.sampled(trace):02x}"}


def request_served(context: MutableMapping[str, Any], route: str, status: int, began: int) -> None:
    """`context` is the request's ASGI scope, and `began` is in nanoseconds since 1970."""
    if _follower:
        _follower.exporter.request_served(context, route, status, began)


def check() -> Check:
    if _follower and _follower.failing:
        mend = "Check the collector, the OTEL_* variables and the log. Spans wait in the record"
        return Check("telemetry", False, "Spans are not being delivered", mend)
    return _refusal or Check("telemetry", True, "Exporting" if _follower else "Not asked for")
