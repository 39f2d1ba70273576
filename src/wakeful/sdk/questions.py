"""Asking a question once, even if its answer reaches another process."""

from dataclasses import dataclass
from typing import Any

from wakeful.sdk.errors import Skipped
from wakeful.sdk.journal import Journal
from wakeful.sdk.link import Answer, Question
from wakeful.sdk.work import Work


@dataclass(frozen=True)
class Asked:
    question: Question
    settled: bool = False
    answer: Answer | None = None


async def ask(work: Work, key: str, question: Question) -> Answer:
    asked: Asked | None = work.journal.get(key)
    if asked is None or not asked.settled:
        work.journal.put(key, Asked(question))
        asked = Asked(question, True, await work.link.ask(question))
        work.journal.put(key, asked)
    if asked.answer is None:
        raise Skipped(f"The question “{question.prompt}” was skipped")
    return asked.answer


def take_late_answer(journal: Journal, told: dict[str, Any]) -> None:
    """Record an answer that came as a message, because the process that asked was lost."""
    labels = told.get("labels") or []
    for key, asked in journal.under("ask:").items():
        question = asked.question
        fits = question.prompt == told.get("question") and set(labels) <= set(question.options)
        if fits and not asked.settled:
            answer = labels if question.multiple else labels[0] if labels else told.get("text")
            journal.put(key, Asked(question, True, answer))
            return
