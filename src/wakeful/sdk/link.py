"""What a task needs from its supervisor. ACP provides it, and so does the test helper."""

from typing import Any, Literal, Protocol

from wakeful.core.value import Value

StepKind = Literal[
    "read", "search", "fetch", "think", "validate", "edit", "move", "delete", "execute", "other"
]
StepStatus = Literal["in_progress", "completed", "failed"]
Answer = str | list[str]


class Question(Value):
    prompt: str
    options: tuple[str, ...] = ()
    multiple: bool = False
    detail: str | None = None


class Proposal(Value, omit_defaults=True):
    title: str
    kind: str
    resource: str | None = None
    destination: str | None = None
    scope: str | None = None
    effect: str | None = None
    irreversible: bool = False
    fields: dict[str, Any] | None = None


class Link(Protocol):
    async def say(self, text: str, join: bool) -> None: ...

    async def begin_step(self, step_id: str, title: str, kind: StepKind) -> None: ...

    async def update_step(
        self, step_id: str, status: StepStatus, output: str = "", attempt: int | None = None
    ) -> None:
        """`attempt` is the number of a retry that is about to begin."""

    async def ask(self, question: Question) -> Answer | None:
        """None if it was skipped."""

    async def approve(self, step_id: str, proposal: Proposal, note: str | None) -> bool: ...

    async def notify(self, method: str, **params: Any) -> None: ...

    async def call(self, method: str, **params: Any) -> dict[str, Any]:
        """Raises Failure if the call is refused."""
