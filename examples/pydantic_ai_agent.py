"""A Pydantic AI agent under wakeful. It needs `pydantic-ai-slim[openai]` and OPENAI_API_KEY.

Each request to the model is a step, so a replay gets the same replies and pays for none again.
The tools reach the person through the task.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_ai import Agent, ModelResponse, RunContext
from pydantic_ai.models.wrapper import WrapperModel

from wakeful.sdk import Declined, Task, serve

MODEL = os.environ.get("MODEL", "openai-chat:gpt-5-mini")
agent = Agent(deps_type=Task, instructions="Help the user to write notes. Ask when in doubt.")


@agent.tool
async def ask_user(context: RunContext[Task], question: str, options: list[str]) -> str:
    """Ask the user to choose among options."""
    try:
        return await context.deps.ask(question, options)
    except Declined as refusal:
        return str(refusal)


@agent.tool
async def publish_note(context: RunContext[Task], text: str) -> str:
    """Publish a note, if the user approves."""
    try:
        await context.deps.effect(
            "Publish a note",
            append_note,
            fields={"text": text},
            destination="notes.txt",
            effect="Adds to the end of the file",
            compensation="Remove the note from notes.txt",
        )
    except Declined as refusal:
        return str(refusal)
    return "Published"


def append_note(idempotency_key: str, text: str) -> None:
    with Path("notes.txt").open("a") as notes:
        print(text, file=notes)


class RecordedModel(WrapperModel):
    def __init__(self, model: str, task: Task) -> None:
        super().__init__(model)
        self.task = task

    async def request(self, *args: Any, **kwargs: Any) -> ModelResponse:
        # A closure: as arguments, the messages' timestamps would make every run's step a new one.
        response: ModelResponse = await self.task.step(
            "Ask the model", lambda: self.wrapped.request(*args, **kwargs), kind="think"
        )
        operation = response.provider_response_id or response.timestamp.isoformat()
        with suppress(LookupError):  # No price is known, so the cost stays unknown.
            await self.task.charge(operation, usd=response.cost().total_price)
        return response


async def handle(task: Task, prompt: str) -> None:
    result = await agent.run(
        prompt,
        model=RecordedModel(MODEL, task),
        deps=task,
        message_history=task.memory.get("messages"),
    )
    task.memory["messages"] = result.all_messages()
    await task.say(result.output)


if __name__ == "__main__":
    serve(handle)
