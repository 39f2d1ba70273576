"""Artifacts: named results of a task, of which every version is kept."""

from datetime import datetime

from wakeful.core.value import Value


class Version(Value):
    number: int
    at: datetime
    size: int
    media_type: str
    final: bool
    """False for a draft."""
    by: str | None = None
    """The person whose edit it is. None for the agent."""


class Artifact(Value):
    name: str
    current: Version
    """What is shown and downloaded. An agent's version never replaces a person's edit."""
    label: str
    newer: Version | None = None
    """The agent's latest version, where it came after a person's edit."""
    notice: str | None = None

    @property
    def latest(self) -> int:
        return (self.newer or self.current).number


def with_version(
    artifacts: tuple[Artifact, ...], name: str, version: Version
) -> tuple[Artifact, ...]:
    known = next((artifact for artifact in artifacts if artifact.name == name), None)
    if known and known.current.by and not version.by:
        notice = f"The agent has written a newer {'version' if version.final else 'draft'}"
        saved = Artifact(name, known.current, known.label, version, notice)
    else:
        label = "Edited" if version.by else "Final" if version.final else "Draft"
        saved = Artifact(name, version, label)
    return tuple(saved if a is known else a for a in artifacts) if known else (*artifacts, saved)
