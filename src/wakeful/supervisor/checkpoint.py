"""What is stored about a live run besides its events, so that any server can carry it on."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from wakeful.core.facts import Cause
from wakeful.core.value import Value
from wakeful.drivers import Driver


class Input(Value, omit_defaults=True):
    """Bytes for the agent. It stays in the outbox until the journal has its receipt."""

    id: int
    data: bytes
    deadline: float = 0
    prompt: bool = False
    request: str | None = None
    """The request whose decision this delivers."""
    question: str | None = None
    """For an answer, the driver's name for the call that it ends."""
    refusal: bytes | None = None
    """What to send instead if it is too late."""


class Checkpoint(Struct, omit_defaults=True):
    driver: Driver
    began: datetime
    boot: str
    """Of the server's machine when the run began."""
    offset: int = 0
    """How much of the journal the record has absorbed."""
    inputs: int = 0
    outbox: tuple[Input, ...] = ()
    withdrawn: int = 0
    """Inputs up to this id must not be written any more."""
    grace: float | None = None
    """Set when the run is to end: how long the agent has to end its turn first."""
    asks: dict[str, str] = {}
    """For each request that the agent waits on, the driver's name for its call."""
    waits: dict[str, str] = {}
    """For each call that awaits a sub-task, that task's id."""
    go_on: Literal["continuing", "with_the_queue"] | None = None
    """How the work goes on once the turn that is being stopped has ended."""
    active: datetime | None = None
    """When the agent last wrote."""
    deaf: bool = False
    """Input has been dropped, because the agent reads none."""
    stderr: bytes = b""
    stdout: bytes = b""
    """The end of what it printed outside any protocol."""
    cause: Cause | None = None
    """Why the keeper has begun to end the run."""

    @property
    def last_words(self) -> str | None:
        return (self.stderr.strip() or self.stdout.strip()).decode(errors="replace") or None


encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Checkpoint).decode
