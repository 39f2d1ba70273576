"""The words that users see. Every client draws these, so no two can disagree."""

from datetime import datetime
from typing import Literal

from wakeful.core.proposals import Proposal
from wakeful.core.requests import (
    ApprovalRequest,
    Delivery,
    Expiry,
    FailureRequest,
    QuestionRequest,
    Request,
)
from wakeful.core.states import State
from wakeful.core.task import Pause, Task
from wakeful.core.value import Value

Tone = Literal["neutral", "running", "ok", "warning", "error"]
Icon = Literal[
    "approval",
    "question",
    "running",
    "completed",
    "failed",
    "canceled",
    "interrupted",
    "queued",
    "needs_input",
    "review",
]


class Indicator(Value):
    icon: Icon
    label: str
    tone: Tone


class Caution(Value):
    code: Literal["connection_uncertain", "capture_lost", "input_lost", "cost_unreported"]
    text: str


STATES: dict[State, Indicator] = {
    "queued": Indicator("queued", "Waiting to start", "neutral"),
    "working": Indicator("running", "Running", "running"),
    "needs_input": Indicator("needs_input", "Needs your input", "warning"),
    "review": Indicator("review", "Ready for review", "ok"),
    "completed": Indicator("completed", "Completed", "ok"),
    "failed": Indicator("failed", "Failed", "error"),
    "canceled": Indicator("canceled", "Canceled", "neutral"),
}
CONTINUITY = "Server restarted · Task still running"


def indicator(task: Task) -> Indicator:
    """The task's one indicator, by precedence."""
    pending = {type(request) for request in task.pending}
    if ApprovalRequest in pending:
        return Indicator("approval", "Needs your approval", "warning")
    if QuestionRequest in pending:
        return Indicator("question", "Needs your answer", "warning")
    if task.stop_requested:
        return Indicator("running", "Stopping…", "running")
    if task.waiting:
        return STATES["queued"]
    if task.recovery:
        return Indicator("running", "Resuming…", "running")
    if task.interrupted and task.state != "working" and not task.terminal:
        return Indicator("interrupted", "Interrupted by restart", "warning")
    return STATES[task.state]


_PAUSES: dict[Pause, str] = {
    "token_limit": "The reply was cut short by a token limit: continue, or send a message",
    "step_limit": "The agent reached its limit of steps for one turn: continue, or send a message",
    "refusal": "The agent refused to go on: send a different message",
    "stopped": "The turn was stopped: continue, or send a message",
    "restored": "The agent is back: continue, or send a message",
    "reopened": "Send a message to go on",
}


def next_action(task: Task) -> str | None:
    if task.stop_requested:
        return "Stopping…"
    if pending := task.pending:
        return _asked(pending[0], task)
    if task.terminal:
        return None
    if task.waiting:
        return f"Wait for {task.spec.runner} to start it: {task.waiting}"
    if task.recovery:
        return "Wait for the agent to come back"
    match task.state:
        case "queued":
            return "Start it when you are ready" if task.held else "Wait for a free slot"
        case "working":
            return _working(task)
        case "review":
            return "Review the result, then accept it or send a message"
    if task.plain:
        return "Run the command again, or cancel"
    if task.interrupted:
        return "Resume to bring the agent back"
    if task.turn:
        return "Wait for the turn to stop"
    return _PAUSES[task.pause] if task.pause else "Continue, or send a message"


def _working(task: Task) -> str:
    if task.retry:
        quota = task.retry.fault.category == "quota"
        return "Wait for the quota to reset" if quota else "Wait for the next attempt"
    if task.setting_up:
        return "Wait for the set-up command to finish"
    if waiting := next((sub for sub in task.subtasks if sub.state == "needs_input"), None):
        return f"Sub-task {waiting.id} needs your input"
    if task.plain:
        return "Wait for the command to finish"
    if task.turn is None:
        return "Wait for the agent to start"
    return "Wait for the turn to stop" if task.turn.stop_by else "Wait for the agent to finish"


def _asked(request: Request, task: Task) -> str:
    if not isinstance(request, FailureRequest):
        return request.headline
    if request.category == "sign_in":
        return f"Sign in to {task.spec.agent}, then retry"
    first, *others = (request.labels[action] for action in request.actions)
    return ", or ".join([first, *(label.lower() for label in others)])


_OPERATIONS = {
    "execute": "command",
    "edit": "edit",
    "delete": "deletion",
    "move": "move",
    "read": "read",
    "search": "search",
    "fetch": "download",
    "switch_mode": "change of mode",
    "export": "export",
}


def approval_headline(proposal: Proposal) -> str:
    return f"Review the proposed {_OPERATIONS.get(proposal.kind, 'action')}"


def warnings(task: Task) -> tuple[Caution, ...]:
    known = task.supervision
    found = []
    if known.liveness == "unknown":
        found.append(Caution("connection_uncertain", "Task connection is uncertain"))
    if known.capture == "lost":
        found.append(Caution("capture_lost", "Output capture stopped"))
    if known.input == "lost":
        found.append(Caution("input_lost", "Messages can no longer be delivered"))
    if task.budget is not None and task.cost is None and not task.terminal:
        finished_a_turn = task.turns > bool(task.turn)
        if task.spec.reports_cost is False or (finished_a_turn and not task.spec.reports_cost):
            who = "A plain command" if task.plain else "This agent"
            text = f"{who} reports no cost, so its budget cannot stop it"
            found.append(Caution("cost_unreported", text))
    return tuple(found)


def continuity(task: Task) -> str | None:
    known = task.supervision
    spans = task.turn is not None and known.restarted_in == task.turn.number
    sound = known.liveness == "alive" and known.capture == "live"
    return CONTINUITY if spans and sound and known.input in ("open", "closed") else None


_EXPIRIES: dict[Expiry, str] = {
    "timed_out": "Expired at {time} with no decision, so the agent was refused",
    "superseded": "Replaced by a newer request at {time}",
    "stopped": "Voided at {time} by a stop",
    "ended": "Voided at {time}, when its work ended",
    "withdrawn": "Withdrawn by the agent at {time}",
    "process_gone": "Expired at {time}, when the agent that asked was lost",
}
_DELIVERIES: dict[Delivery | None, str] = {
    "as_message": ", and sent as the next message",
    "never": ", but it never reached the agent",
    "uncertain": "; whether it reached the agent is not known",
}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


def verdict_format(request: Request) -> str | None:
    """How a request ended, with `{time}` for when."""
    if request.state == "pending":
        return None
    if request.state == "retrying":
        return "Retrying since {time}"
    if isinstance(request, FailureRequest):
        return _failure_verdict(request)
    if request.expiry:
        return _EXPIRIES[request.expiry]
    wider = request.response and request.response.grant
    done = "Approved with a wider grant" if wider else request.state.capitalize()
    by = f"the rule {request.rule}" if request.rule else request.decided_by
    return f"{done} at {{time}} by {by}{_DELIVERIES.get(request.delivery, '')}"


def _failure_verdict(request: FailureRequest) -> str:
    decision = request.response.decision if request.response else None
    if request.state == "given_up":
        return "Given up at {time}"
    if request.state == "expired":
        retried = decision and request.expiry == "superseded"
        return "The retry failed at {time}" if retried else _EXPIRIES[request.expiry or "ended"]
    if decision == "skip":
        return "Skipped at {time}"
    if decision == "hand_over":
        return "Handed to the agent at {time}"
    if request.budget is not None:
        return "Resolved at {time}, with room in the budget"
    if request.round > len(_ORDINALS):
        return f"Resolved at {{time}}, on retry {request.round}"
    return f"Resolved at {{time}}, on the {_ORDINALS[request.round - 1]} retry"


def verdict(request: Request) -> str | None:
    text = verdict_format(request)
    if text is None or request.settled_at is None:
        return None
    return text.replace("{time}", clock(request.settled_at), 1)


def clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M}"
