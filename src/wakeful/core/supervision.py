"""What is known about a task's processes, and about who has watched them."""

from datetime import datetime
from typing import Literal

from wakeful.core.value import Value

Liveness = Literal["alive", "dead", "unknown"]
Capture = Literal["live", "lost", "unknown", "ended"]
InputState = Literal["open", "closed", "lost", "unknown"]


class Identity(Value):
    """A process. A pid alone proves nothing, since pids are reused."""

    pid: int
    boot: str | None = None
    start: str | None = None
    """The kernel's own start stamp, which does not move with the clock."""

    @property
    def complete(self) -> bool:
        return bool(self.pid > 0 and self.boot and self.start)


class Observer(Value):
    kind: Literal["server", "parent_process"]
    identity: Identity
    started_at: datetime | None = None


class Supervision(Value):
    keeper: Identity | None = None
    agent: Identity | None = None
    keeper_version: int | None = None
    liveness: Liveness | None = None
    """None, like the two below, until a keeper has been heard from."""
    capture: Capture | None = None
    input: InputState | None = None
    server: Identity | None = None
    """The server that last watched the keeper."""
    history: tuple[Observer, ...] = ()
    restarted_in: int | None = None
    """The turn that was open across an evidenced restart of the server."""
