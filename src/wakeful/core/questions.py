"""Questions in one shape, however the agent asked them, and the checks on their answers."""

import math
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Literal

from wakeful.core.problems import Problem
from wakeful.core.value import Value

Format = Literal["email", "uri", "date", "date-time"]


class Option(Value):
    id: str
    label: str
    description: str | None = None


class Question(Value):
    id: str
    prompt: str
    type: Literal["choice", "choices", "text", "number", "integer"] = "choice"
    detail: str | None = None
    options: tuple[Option, ...] = ()
    free_text: bool = False
    """A choice that also takes the person's own words."""
    required: bool = True
    default: tuple[str, ...] = ()
    """Option ids, or one text."""
    minimum: float | None = None
    """With `maximum`, bounds a number, a text's length, or how many options are chosen."""
    maximum: float | None = None
    format: Format | None = None
    pattern: str | None = None
    url: str | None = None
    """An http(s) address that the agent asks the person to visit. wakeful never fetches it."""


class Answer(Value, forbid_unknown_fields=True):
    options: tuple[str, ...] = ()
    text: str | None = None
    """Free text, and the value of a typed field."""


def check_answers(questions: tuple[Question, ...], given: dict[str, Answer]) -> dict[str, Answer]:
    """Return the answers in a normal form, so that equal answers compare equal."""
    known = [question.id for question in questions]
    if unknown := given.keys() - set(known):
        detail = f"There is no question {min(unknown)!r}; the ids are {', '.join(known)}"
        raise Problem("invalid_response", detail)
    answers = {}
    for question in questions:
        answer = given.get(question.id, Answer())
        text = answer.text if answer.text and answer.text.strip() else None
        if fault := _fault(question, Answer(answer.options, text)):
            raise Problem("invalid_response", f"{question.prompt}: {fault}", question=question.id)
        chosen = tuple(option.id for option in question.options if option.id in answer.options)
        if chosen or text:
            answers[question.id] = Answer(chosen, text)
    if not answers and questions:
        raise Problem("invalid_response", "Answer at least one question, or skip the request")
    return answers


def spoken(question: Question, answer: Answer) -> str:
    """An answer in the agent's own labels."""
    labels = [option.label for option in question.options if option.id in answer.options]
    return ", ".join([*labels, answer.text] if answer.text else labels)


def _fault(question: Question, answer: Answer) -> str | None:
    if not answer.options and answer.text is None:
        return "an answer is required" if question.required else None
    if unknown := set(answer.options) - {option.id for option in question.options}:
        return f"there is no option {min(unknown)!r}"
    match question.type:
        case "choice" | "choices" if answer.text and not question.free_text:
            return "choose from the options"
        case "choice":
            return "choose only one option" if len(set(answer.options)) > 1 else None
        case "choices":
            count = len(set(answer.options)) + bool(answer.text)
            return _bounds(question, count, "choose {} options")
        case "text":
            return _text_fault(question, answer.text or "")
        case "number" | "integer":
            return _number_fault(question, answer.text or "")


def _bounds(question: Question, value: float, advice: str) -> str | None:
    if question.minimum is not None and value < question.minimum:
        return advice.format(f"at least {question.minimum:.15g}")
    if question.maximum is not None and value > question.maximum:
        return advice.format(f"at most {question.maximum:.15g}")
    return None


def _number_fault(question: Question, text: str) -> str | None:
    whole = question.type == "integer"
    try:
        value = int(text) if whole else float(text)
        if math.isfinite(value):
            return _bounds(question, value, "enter {}")
    except (ValueError, OverflowError):
        pass
    return "enter a whole number" if whole else "enter a number, such as 2.5"


_FORMATS: dict[Format, tuple[Callable[[str], object], str]] = {
    "email": (re.compile(r"[^@\s]+@[^@\s]+").fullmatch, "an email address"),
    "uri": (re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+").fullmatch, "an address with its scheme"),
    "date": (lambda text: date.fromisoformat(text).isoformat() == text, "a date like 2027-01-31"),
    "date-time": (
        lambda text: datetime.fromisoformat(text).tzinfo,
        "a time like 2027-01-31T14:30:00Z",
    ),
}


def _text_fault(question: Question, text: str) -> str | None:
    if question.format:
        accepts, example = _FORMATS[question.format]
        try:
            accepted = accepts(text)
        except ValueError:
            accepted = None
        if not accepted:
            return f"enter {example}"
    if question.pattern and not _matches(question.pattern, text):
        return f"the answer must match {question.pattern}"
    return _bounds(question, len(text), "write {} characters")


def _matches(pattern: str, text: str) -> bool:
    # Unlike `re` its engine is bounded in time and size, so no agent's pattern hangs the server.
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python(text)
    except SchemaError:
        return True  # A pattern that cannot be applied is the agent's to check.
