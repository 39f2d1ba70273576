"""The parent task: retrieves incidents, has one assessed, and exports a report after approval."""

import os
from pathlib import Path

import msgspec

from wakeful.demo.incidents import Assessment, Incident, report
from wakeful.sdk import Denied, Failure, Task, serve

SOURCE = Path("incidents.json")
EXPORTS = Path("exports")


async def review(task: Task, prompt: str) -> None:
    await task.progress(0, 4, "Retrieving incidents")
    try:
        await task.permit(
            "Search the incident log", kind="search", resource=str(SOURCE), scope="Last week"
        )
    except Denied:
        await task.say(
            "I was not allowed to search the incident log, so there is nothing to review. "
            "Allow the search, and send a message to try again."
        )
        return
    incidents: list[Incident] = await task.step("Retrieve incidents", retrieve, kind="search")
    if not incidents:
        await task.say("There were no incidents last week.")
        return
    await task.say(f"I found {len(incidents)} incidents from last week.")

    await task.progress(1, 4, "Choosing an incident")
    by_label = {f"{incident.id}: {incident.title}": incident for incident in incidents}
    incident = by_label[await task.ask("Choose which incident to review", list(by_label))]
    await task.artifact("report.md", report(incident, None))
    await task.charge(f"draft-{task.number}", usd="0.02")

    await task.progress(2, 4, "Consulting the specialist")
    assessment = None
    if subtask := await task.step(
        "Consult the specialist", consult, task, incident, attempts=2, skippable=True
    ):
        assessment = await task.step(
            "Validate the assessment",
            validate,
            task,
            subtask,
            incident,
            attempts=1,
            skippable=True,
            kind="validate",
        )
    saved = await task.artifact("report.md", report(incident, assessment), final=True)
    if saved.edited:
        await task.say("You have edited the report, so I propose to export your version.")

    async def as_it_is_now() -> dict[str, str]:
        return {"text": (await task.read_artifact("report.md")).text}

    await task.progress(3, 4, "Exporting the report")
    try:
        path = await task.effect(
            "Export the report",
            export,
            fields=as_it_is_now,
            resource="report.md",
            destination=f"{EXPORTS}/",
            effect="Creates one file",
            compensation=f"Delete the report from {EXPORTS}/",
            idempotent=True,
        )
    except Denied:
        await task.say("Nothing was exported. The report is here as `report.md`.")
        return
    await task.progress(4, 4, "Done")
    await task.say(f"The report on {incident.id} is exported to `{path}`.")


def retrieve() -> list[Incident]:
    return msgspec.json.decode(SOURCE.read_bytes(), type=list[Incident])


async def consult(task: Task, incident: Incident) -> str:
    prompt = (
        "Assess this incident. Publish the artifact assessment.json, with `incident` (its id), "
        "`severity` (low, medium or high), `cause` and a list of `actions`.\n\n"
        + msgspec.json.encode(incident).decode()
    )
    subtask = await task.start_subtask(prompt, agent="specialist", title=f"Assess {incident.id}")
    await task.await_subtask(subtask)
    return subtask


async def validate(task: Task, subtask: str, incident: Incident) -> Assessment:
    """Another agent's output is only a claim until it has been checked."""
    content = await task.read_artifact("assessment.json", subtask=subtask)
    try:
        assessment = msgspec.json.decode(content.data, type=Assessment)
    except msgspec.DecodeError as error:
        raise Failure(f"assessment.json is not valid: {error}", "invalid_artifact") from None
    if assessment.incident != incident.id:
        raise Failure(f"assessment.json is not about {incident.id}", "invalid_artifact")
    return assessment


def export(idempotency_key: str, text: str) -> Path:
    """The key names the file, so a second call writes the same file again."""
    EXPORTS.mkdir(exist_ok=True)
    path = EXPORTS / f"report-{idempotency_key[:12]}.md"
    with path.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())  # It is recorded as done, so it has to outlast a power cut.
    return path


if __name__ == "__main__":
    serve(review)
