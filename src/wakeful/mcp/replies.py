"""Tasks, cut down to what an assistant needs and its context can hold."""

from typing import Any

import msgspec

from wakeful.core.events import encoder
from wakeful.core.requests import ApprovalRequest, QuestionRequest, Request
from wakeful.core.summary import Summary
from wakeful.core.text import clip
from wakeful.core.views import TaskView

TEXT_CHARS = 20_000
_LINE_CHARS = 1000
_LISTED = 20


def pick(record: object, *names: str) -> dict[str, Any]:
    """The named fields that have a value, as JSON has them."""
    fields = {name: value for name in names if (value := getattr(record, name)) is not None}
    return msgspec.json.decode(encoder.encode(fields), type=dict[str, Any])


def brief(task: TaskView) -> dict[str, Any]:
    return pick(
        task,
        *("id", "title", "state", "next_action", "agent", "parent", "progress", "cost", "budget"),
        *("interrupted", "stop_requested", "updated_at", "note"),
    )


def full(task: TaskView, summary: Summary) -> dict[str, Any]:
    effects = summary.effects[-_LISTED:]
    return brief(task) | {
        "cwd": task.workspace.path if task.workspace else task.cwd,
        "prompt": clip(summary.prompt or "", _LINE_CHARS),
        "result": clip(summary.result, TEXT_CHARS),
        "waits_for_the_user": [_request(request) for request in task.pending[:_LISTED]],
        "warnings": [warning.text for warning in task.warnings],
        "artifacts": [pick(artifact, "name", "label", "notice") for artifact in task.artifacts],
        "latest_effects": [
            pick(effect, "outcome", "compensation") | {"title": clip(effect.title, _LINE_CHARS)}
            for effect in effects
        ],
    }


def _request(request: Request) -> dict[str, Any]:
    if isinstance(request, QuestionRequest):
        kind = "question"
        lines = [
            " | ".join([question.prompt, *(option.label for option in question.options)])
            for question in request.questions
        ]
    elif isinstance(request, ApprovalRequest):
        kind, lines = "approval", [f"{line.label}: {line.text}" for line in request.display]
    else:
        kind, lines = "failure", [request.reason]
    details = [clip(line, _LINE_CHARS) for line in lines[:_LISTED]]
    return {"id": request.id, "kind": kind, "headline": request.headline, "details": details}
