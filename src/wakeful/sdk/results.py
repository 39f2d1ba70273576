"""What a task's calls return."""

from decimal import Decimal

from wakeful.core.value import Value


class Saved(Value):
    version: int
    edited: bool
    """A person has edited the artifact, so their version stays the current one."""


class Content(Value):
    """An artifact's current version."""

    data: bytes
    media_type: str
    version: int
    final: bool
    edited: bool

    @property
    def text(self) -> str:
        return self.data.decode()


class SubtaskResult(Value):
    id: str
    text: str
    """Its last words."""
    cost: Decimal | None
