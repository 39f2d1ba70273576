"""Putting a request to a person, one line at a time. No I/O: the caller shows and reads."""

from collections.abc import Generator
from typing import NamedTuple

from msgspec.structs import replace

from wakeful.cli.params import parse_usd
from wakeful.core.ledger import usd
from wakeful.core.problems import Problem
from wakeful.core.questions import Answer, Option, Question, check_answers
from wakeful.core.requests import (
    ApprovalRequest,
    FailureRequest,
    QuestionRequest,
    Request,
    Response,
)

SKIP = "/skip"


class Choice(NamedTuple):
    key: str
    """What is typed to choose it."""
    label: str
    note: str | None = None


class Step(NamedTuple):
    prompt: str
    choices: tuple[Choice, ...] = ()
    hint: str = ""
    error: str | None = None


Form = Generator[Step, str, Response]


def form(request: Request) -> Form:
    if isinstance(request, QuestionRequest):
        return _questions(request)
    if isinstance(request, ApprovalRequest):
        return _approval(request)
    return _failure(request)


def again(request: Request, response: Response, error: str) -> Form:
    """After a response that did not get through: it is kept, and Enter sends it again."""
    choices = (Choice("r", "Retry"), Choice("c", "Change the response"))
    step = Step("The response is kept", choices, "Enter retries", error)
    if (yield from _choose(step, {"": "r"})) == "r":
        return response
    return (yield from form(request))


def keyed(question: Question) -> dict[str, Option]:
    """Options by their numbers; by their labels where a number could mean either."""
    if any(option.label.strip().isdecimal() for option in question.options):
        return {option.label: option for option in question.options}
    return {str(number): option for number, option in enumerate(question.options, 1)}


def read_answer(question: Question, text: str) -> Answer:
    """Numbers or labels choose options. Nothing takes the default; other words are free text."""
    if not text.strip():
        if question.options:
            return Answer(question.default)
        return Answer(text=next(iter(question.default), None))
    names = {option.label.casefold(): option.id for option in question.options}
    names |= {key: option.id for key, option in keyed(question).items()}

    def option(word: str) -> str | None:
        return names.get(word.strip()) or names.get(word.strip().casefold())

    several = question.type == "choices" and not option(text)
    words = text.split(",") if several else [text]
    own = ",".join(word for word in words if not option(word)).strip()
    return Answer(tuple(filter(None, map(option, words))), own or None)


def _questions(request: QuestionRequest) -> Form:
    count = len(request.questions)
    answers: dict[str, Answer] = {}
    for number, question in enumerate(request.questions, 1):
        if number == count and not answers:
            question = replace(question, required=True)
        prompt = question.prompt if count == 1 else f"{question.prompt} ({number} of {count})"
        choices = tuple(Choice(k, o.label, o.description) for k, o in keyed(question).items())
        step = Step(prompt, choices, _hint(question))
        while (text := (yield step)).strip() != SKIP:
            answer = read_answer(question, text)
            try:
                if question.required or answer != Answer():
                    answers |= check_answers((question,), {question.id: answer})
                break
            except Problem as problem:
                fault = problem.detail.removeprefix(f"{question.prompt}: ")
                step = step._replace(error=fault[:1].upper() + fault[1:])
        else:
            return Response(skip=True)
    return Response(answers=answers)


def _hint(question: Question) -> str:
    kinds = {
        "choice": "Choose one",
        "choices": "Choose any, with commas between",
        "text": "Write an answer",
        "number": "Enter a number",
        "integer": "Enter a whole number",
    }
    hints = [kinds[question.type] + (", or write your own" if question.free_text else "")]
    labels = [option.label for option in question.options if option.id in question.default]
    if question.default:
        hints.append(f"Enter takes {', '.join(labels or question.default)}")
    elif not question.required:
        hints.append("optional")
    return " · ".join([*hints, f"{SKIP} declines"])


def _approval(request: ApprovalRequest) -> Form:
    """There is no default, so a stray Enter approves nothing."""
    grants = {str(number): grant for number, grant in enumerate(request.grants, 1)}
    choices = (
        *([Choice("y", "Approve once")] if request.once else []),
        Choice("n", "Deny"),
        *(Choice(key, grant.label, "a wider grant") for key, grant in grants.items()),
    )
    key = yield from _choose(Step("Approve?", choices), {"yes": "y", "no": "n"})
    if key == "n":
        return Response(decision="deny")
    grant = grants[key].id if key in grants else None
    return Response(decision="approve", digest=request.digest, grant=grant)


def _failure(request: FailureRequest) -> Form:
    actions = {str(number): action for number, action in enumerate(request.actions, 1)}
    choices = tuple(Choice(key, request.labels[action]) for key, action in actions.items())
    decision = actions[(yield from _choose(Step("What now?", choices), {}))]
    if decision != "raise":
        return Response(decision=decision)
    floor = request.budget or 0
    step = Step(
        f"The new budget, in USD (above {usd(request.budget)})"
        if request.budget
        else "The new budget, in USD"
    )
    while True:
        try:
            if (budget := parse_usd((yield step))) > floor:
                return Response(decision="raise", budget=budget)
            step = step._replace(error="That is not more than before")
        except Problem as problem:
            step = step._replace(error=problem.detail)


def _choose(step: Step, aliases: dict[str, str]) -> Generator[Step, str, str]:
    keys = [choice.key for choice in step.choices]
    while True:
        text = (yield step).strip().lower()
        if (key := aliases.get(text, text)) in keys:
            return key
        step = step._replace(error=f"Type {' or '.join(keys)}, then Enter")
