"""The sub-task: assesses the incident in its prompt, and publishes `assessment.json`."""

from pathlib import Path

import msgspec

from wakeful.demo.incidents import Assessment, Incident
from wakeful.sdk import Failure, Task, serve

OFFLINE = Path("specialist-offline")
"""Make this file in the working folder to see what happens when a specialist is unavailable."""


async def specialist(task: Task, prompt: str) -> None:
    if OFFLINE.exists():
        raise Failure(f"The specialist is offline. Delete the file {OFFLINE} to bring it back")
    incident = msgspec.json.decode(prompt[prompt.find("{") :], type=Incident)
    assessment = await task.step("Assess the incident", assess, incident, kind="think")
    await task.charge(f"assessment-{task.number}", usd="0.04")
    text = msgspec.json.format(msgspec.json.encode(assessment).decode())
    await task.artifact("assessment.json", text, final=True)
    await task.say(f"The severity of {incident.id} is {assessment.severity}.")


def assess(incident: Incident) -> Assessment:
    """Rules of thumb, where a real specialist would call a model."""
    failed = incident.requests_failed
    alerted = any("alert" in entry for entry in incident.timeline)
    actions = ["Add a check that would have caught the cause beforehand"]
    if not alerted:
        actions.append("Add an alert, since none fired")
    if incident.minutes > 30:
        actions.append(f"Rehearse the recovery, which took {incident.minutes} minutes")
    return Assessment(
        incident=incident.id,
        severity="high" if failed > 10_000 else "medium" if failed else "low",
        cause=incident.timeline[0].partition(" ")[2],
        actions=actions,
    )


if __name__ == "__main__":
    serve(specialist)
