"""The one list of what may reach a log, a span or a metric. docs/operations.md repeats it."""

import re
from collections.abc import Mapping

Scalar = str | int | float | bool

# Each field's name in the log, and as an OpenTelemetry attribute.
ALLOWED = {
    "task": "wakeful.task.id",
    "parent": "wakeful.task.parent",
    "subtask": "wakeful.subtask.id",
    "request": "wakeful.request.id",
    "run": "wakeful.run.id",
    "turn": "wakeful.turn",
    "agent": "gen_ai.agent.name",
    "model": "gen_ai.request.model",
    "runner": "wakeful.runner",
    "operation": "gen_ai.operation.name",
    "tool": "gen_ai.tool.name",
    "kind": "wakeful.kind",
    "state": "wakeful.state",
    "outcome": "wakeful.outcome",
    "error": "error.type",
    "category": "wakeful.failure.category",
    "exit_status": "process.exit.code",
    "retries": "wakeful.retries",
    "restarts": "wakeful.restarts",
    "tool_calls": "wakeful.tool_calls",
    "cost": "wakeful.cost.usd",
    "by_rule": "wakeful.by_rule",
    "size": "wakeful.size",
    "count": "wakeful.count",
    "seconds": "wakeful.seconds",
    "version": "wakeful.version",
    "method": "http.request.method",
    "route": "http.route",
    "status": "http.response.status_code",
    "scheme": "url.scheme",
}
_NAME = re.compile(r"[\w./:@{}\[\]+-]{1,80}", re.ASCII)


def allowed(fields: Mapping[str, object]) -> dict[str, Scalar]:
    """Listed fields whose values are numbers or names. Prose is dropped even from those."""
    return {
        name: value
        for name, value in fields.items()
        if name in ALLOWED
        and (isinstance(value, int | float) or (isinstance(value, str) and _NAME.fullmatch(value)))
    }


def attributes(fields: Mapping[str, object]) -> dict[str, Scalar]:
    return {ALLOWED[name]: value for name, value in allowed(fields).items()}
