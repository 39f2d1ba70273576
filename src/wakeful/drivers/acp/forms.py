"""Each way that agents ask questions, turned into one shape, and the answers turned back."""

from typing import Any, get_args
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core.questions import Answer, Format, Option, Question, spoken
from wakeful.drivers.acp.wire import dig, items, words

# Claude and codex pair a choice with a field for the person's own words.
_COMPANIONS = ("_custom", "_note")
_CODEX_OTHER = "None of the above"


class Field(Struct):
    """How to give one question's answer back."""

    question: Question
    values: dict[str, str | bool] = {}
    """The agent's value for each option id."""
    companion: str | None = None
    other: str | None = None
    """The value that stands for "see my own words"."""


def read_form(params: Any) -> list[Field]:
    """Raises ValueError for a form that a person could not fill in."""
    properties = dig(params, "requestedSchema", "properties") or {}
    if not isinstance(properties, dict):
        raise ValueError("the form's properties are not an object")
    required = items(params, "requestedSchema", "required")
    message = words(params, "message") or "The agent has a question"
    companions = {
        name: name + suffix
        for name, schema in properties.items()
        for suffix in _COMPANIONS
        if _choices(schema)
        and name + suffix not in required
        and dig(properties, name + suffix, "type") == "string"
        and not _choices(properties[name + suffix])
    }
    names = [name for name in properties if name not in companions.values()]
    fields = []
    for name in names:
        field = _field(name, properties[name], companions.get(name))
        if field is None and name in required:
            raise ValueError(f"the required field {name!r} has a type that cannot be shown")
        if field:
            prompt, detail = _prompt(name, properties[name], message if len(names) == 1 else None)
            needed = name in required
            field.question = replace(field.question, prompt=prompt, detail=detail, required=needed)
            fields.append(field)
    return fields or [_confirmation(message, "Go on")]


def read_link(params: Any) -> list[Field]:
    url = words(params, "url") or ""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or "\\" in url:
        raise ValueError("only http and https addresses can be opened")
    field = _confirmation(words(params, "message") or "Open this address", "I will open it")
    # The host in its ASCII form, so that look-alike letters show.
    detail = f"This leads to {parts.hostname.encode('idna').decode()}"
    field.question = replace(field.question, url=url, detail=detail)
    return [field]


def read_qwen(questions: list[Any]) -> list[Field]:
    return [
        Field(
            Question(
                id=str(index),
                prompt=words(question, "question") or "The agent has a question",
                type="choices" if dig(question, "multiSelect") else "choice",
                options=tuple(
                    Option(str(number), words(option, "label") or "", words(option, "description"))
                    for number, option in enumerate(items(question, "options"), 1)
                ),
                free_text=True,
            )
        )
        for index, question in enumerate(questions)
    ]


def qwen_answers(fields: list[Field], answers: dict[str, Answer]) -> dict[str, str]:
    return {f.question.id: spoken(f.question, answers[f.question.id]) for f in fields}


def form_content(fields: list[Field], answers: dict[str, Answer]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for field in fields:
        question = field.question
        answer = answers.get(question.id)
        if answer is None or (question.options and not field.values):
            continue
        chosen = [field.values[option] for option in answer.options]
        if question.type == "choices":
            content[question.id] = chosen
        elif chosen or field.other:
            content[question.id] = chosen[0] if chosen else field.other
        elif question.type != "choice" and answer.text:
            convert = {"text": str, "integer": int, "number": float}[question.type]
            content[question.id] = convert(answer.text)
        if field.companion and answer.text:
            content[field.companion] = answer.text
    return content


def _confirmation(prompt: str, label: str) -> Field:
    return Field(Question("confirm", prompt, options=(Option("1", label),)))


def _prompt(name: str, schema: Any, message: str | None) -> tuple[str, str | None]:
    title, description = words(schema, "title"), words(schema, "description")
    if dig(schema, "_meta", "codex"):
        return title or name, None
    if name.startswith("question_") and (asked := message or description):
        return asked, None  # Claude's title is only a heading.
    if message:
        return message, description or title
    return title or description or name, description if title else None


def _choices(schema: Any) -> list[tuple[str | bool, str, str | None]]:
    """Each option's value, label and description."""
    if dig(schema, "type") == "boolean":
        return [(True, "Yes", None), (False, "No", None)]
    source = dig(schema, "items") if dig(schema, "type") == "array" else schema
    if titled := items(source, "oneOf") or items(source, "anyOf"):
        return [
            (value, words(option, "title") or value, words(option, "description"))
            for option in titled
            if isinstance(value := dig(option, "const"), str)
        ]
    return [(value, value, None) for value in items(source, "enum") if isinstance(value, str)]


def _bound(schema: Any, *names: str) -> float | None:
    bounds = (dig(schema, name) for name in names)
    return next((float(b) for b in bounds if isinstance(b, int | float) and abs(b) < 1e300), None)


def _field(name: str, schema: Any, companion: str | None) -> Field | None:
    kind, default = words(schema, "type"), dig(schema, "default")
    question = Question(
        name,
        name,
        minimum=_bound(schema, "minimum", "minLength", "minItems"),
        maximum=_bound(schema, "maximum", "maxLength", "maxItems"),
    )
    if choices := _choices(schema):
        other = companion and any(value == _CODEX_OTHER for value, _, _ in choices)
        listed = [choice for choice in choices if not other or choice[0] != _CODEX_OTHER]
        numbered = {str(number): choice for number, choice in enumerate(listed, 1)}
        defaults = default if isinstance(default, list) else [default]
        question = replace(
            question,
            type="choices" if kind == "array" else "choice",
            options=tuple(Option(key, label, note) for key, (_, label, note) in numbered.items()),
            free_text=companion is not None,
            default=tuple(key for key, (value, _, _) in numbered.items() if value in defaults),
        )
        values = {key: value for key, (value, _, _) in numbered.items()}
        return Field(question, values, companion, _CODEX_OTHER if other else None)
    if kind not in ("string", "number", "integer"):
        return None
    form = words(schema, "format")
    return Field(
        replace(
            question,
            type="text" if kind == "string" else kind,
            default=(str(default),) if isinstance(default, str | int | float) else (),
            format=form if form in get_args(Format) else None,
            pattern=words(schema, "pattern"),
        )
    )
