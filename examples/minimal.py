"""An agent in a few lines: a question, a step, an artifact and an approved export."""

from pathlib import Path

from wakeful.sdk import Task, serve


def write_report(incident: str) -> str:
    return f"# {incident}\n\nNothing was lost.\n"


def export(idempotency_key: str, text: str) -> None:
    Path("exports").mkdir(exist_ok=True)
    Path(f"exports/{idempotency_key}.md").write_text(text)


async def review(task: Task, prompt: str) -> None:
    incident = await task.ask("Choose which incident to review", options=["INC-1", "INC-2"])
    report = await task.step("write the report", write_report, incident)
    await task.charge("model-call-1", usd="0.02")
    await task.artifact("report.md", report, final=True)
    await task.effect(
        "Export the report",
        export,
        destination="exports/",
        effect="Creates one file",
        fields={"text": report},
    )


if __name__ == "__main__":
    serve(review)
