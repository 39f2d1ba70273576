"""What the reviewer and the specialist exchange, and the report made from it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class Incident(Struct):
    id: str
    title: str
    minutes: int
    requests_failed: int
    timeline: Annotated[list[str], Meta(min_length=1)]


class Assessment(Struct):
    incident: str
    severity: Literal["low", "medium", "high"]
    cause: str
    actions: Annotated[list[str], Meta(min_length=1)]


def report(incident: Incident, assessment: Assessment | None) -> str:
    lines = [
        f"# {incident.id}: {incident.title}",
        "",
        f"It lasted {incident.minutes} minutes, and {incident.requests_failed:,} requests failed.",
        "",
        "## Timeline",
        "",
        *(f"- {entry}" for entry in incident.timeline),
        "",
        "## Assessment",
        "",
    ]
    if assessment is None:
        return "\n".join([*lines, "No specialist has assessed this incident.", ""])
    lines += [f"Severity: {assessment.severity}. Cause: {assessment.cause}.", ""]
    return "\n".join([*lines, *(f"- {action}" for action in assessment.actions), ""])
