"""A task's seven states and the only ways between them."""

from typing import Literal

State = Literal["queued", "working", "needs_input", "review", "completed", "failed", "canceled"]
Trigger = Literal[
    "start", "wait", "proceed", "finish", "exit", "fail", "stop", "accept", "retry", "reopen"
]

TERMINAL: frozenset[State] = frozenset({"completed", "failed", "canceled"})

# Only `retry` and `reopen` leave a terminal state, and only a person causes those.
TRANSITIONS: dict[State, dict[Trigger, State]] = {
    "queued": {"start": "working", "stop": "canceled"},
    "working": {
        "wait": "needs_input",
        "finish": "review",
        "exit": "completed",
        "fail": "failed",
        "stop": "canceled",
    },
    # `finish` is for a request that outlived its turn: once it is skipped, no work is left.
    "needs_input": {"proceed": "working", "finish": "review", "fail": "failed", "stop": "canceled"},
    # `wait` is for an agent whose background work asks something between turns.
    "review": {
        "proceed": "working",
        "wait": "needs_input",
        "accept": "completed",
        "stop": "canceled",
    },
    "completed": {"reopen": "needs_input"},
    "failed": {"retry": "queued"},
    "canceled": {"reopen": "needs_input"},
}
