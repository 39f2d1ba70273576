"""Questions, approvals and failures, and how each ended."""

from wakeful.cli.draw.diffs import style_of
from wakeful.cli.draw.values import moment
from wakeful.cli.forms import Step, keyed
from wakeful.cli.output import (
    Style,
    Styled,
    columns,
    fit,
    fold,
    hang,
    join,
    less,
    paint,
    printed,
    wrap,
)
from wakeful.core import wording
from wakeful.core.proposals import Line
from wakeful.core.questions import Question, spoken
from wakeful.core.requests import ApprovalRequest, FailureRequest, QuestionRequest, Request
from wakeful.core.text import duration, one_line, visible

KINDS: dict[type, str] = {
    QuestionRequest: "question",
    ApprovalRequest: "approval",
    FailureRequest: "failure",
}
_ENDINGS: dict[str, tuple[str, Style]] = {
    "answered": ("✓ ", "ok"),
    "approved": ("✓ ", "ok"),
    "resolved": ("✓ ", "ok"),
    "denied": ("⊘ ", "warning"),
    "retrying": ("↻ ", "running"),
}
_FAILURE_COMMANDS = {
    "retry": "retry {}",
    "fresh": "retry {} --fresh",
    "raise": "retry {} --budget USD",
    "hand_over": "retry {} --hand-over",
    "skip": "skip {}",
    "cancel": "retry {} --give-up",
}


def subject(request: Request) -> str:
    """What a request is about, in one line."""
    if isinstance(request, ApprovalRequest):
        return one_line(visible(request.proposal.command or request.proposal.title), 120)
    return one_line(request.headline, 120)


def commands(request: Request) -> list[str]:
    """What settles a request from a shell."""
    if isinstance(request, FailureRequest):
        verbs = [_FAILURE_COMMANDS[action] for action in request.actions]
    elif isinstance(request, ApprovalRequest):
        verbs = ["approve {}", "deny {}"]
    else:
        verbs = ["answer {}", "skip {}"]
    return [f"wakeful {verb.format(request.id)}" for verb in verbs]


def request(shown: Request, asking: bool = False) -> list[Styled]:
    """The whole request. While `asking`, a form follows, and shows the choices itself."""
    alert: Style = "error" if isinstance(shown, FailureRequest) else "warning"
    tone: Style = alert if shown.state == "pending" else "dim"
    room = less(columns(), 2)
    if isinstance(shown, QuestionRequest):
        body = _questions(shown, room, asking)
    elif isinstance(shown, ApprovalRequest):
        body = _approval(shown, room, asking)
    else:
        body = _failure(shown, room)
    # The bar starts every line, so that no text inside can pass for wakeful's own.
    lines = [*_prose(shown.headline, room, "bold"), *body]
    return [join(paint("┃ ", tone), line) for line in lines]


def verdict(settled: Request, lead: str = "", about: bool = True) -> list[Styled]:
    mark, tone = _ENDINGS.get(settled.state, ("· ", "dim"))
    text = lead + (wording.verdict(settled) or "Pending")
    detail = answered(settled) or (subject(settled) if about else "")
    return hang(paint(mark, tone), f"{text}: {detail}" if detail else text)


def answered(settled: Request) -> str:
    """The answers to a question, in the agent's own labels."""
    answers = settled.response and settled.response.answers
    if not (isinstance(settled, QuestionRequest) and answers):
        return ""
    return "; ".join(spoken(q, answers[q.id]) for q in settled.questions if q.id in answers)


def step(shown: Step, of: Request, chosen: str = "") -> list[Styled]:
    lines = []
    if shown.prompt != of.headline:
        lines += _prose(shown.prompt, columns(), "bold")
    for choice in shown.choices:
        here = choice.key == chosen
        key = "" if choice.key == choice.label else f"{choice.key}  "
        mark = join(paint("❯ ", "running") if here else "  ", paint(key, "running"))
        note = f" ({choice.note})" if choice.note else ""
        lines += hang(mark, one_line(choice.label + note, 500), "bold" if here else "neutral")
    if shown.hint:
        lines += hang("  ", shown.hint, "dim")
    return lines + step_error(shown)


def reminder(of: Request) -> Styled:
    """For a form whose request has scrolled up."""
    return join(paint("┃ ", "warning"), paint(fit(subject(of), less(columns(), 2)), "bold"))


def step_error(shown: Step) -> list[Styled]:
    return hang("  ", shown.error, "error") if shown.error else []


def _prose(text: str, room: int | None, style: Style = "neutral") -> list[Styled]:
    return [paint(line, style) for line in wrap(text, room)]


def _item(mark: str, text: str, room: int | None) -> list[Styled]:
    first, *rest = wrap(text, less(room, len(mark) + 2))
    return [join("  ", mark, first), *(join(" " * (len(mark) + 2), line) for line in rest)]


def _questions(shown: QuestionRequest, room: int | None, asking: bool) -> list[Styled]:
    lines = []
    if shown.message and shown.message != shown.headline:
        lines += _prose(shown.message, room)
    for question in shown.questions:
        if question.prompt not in (shown.headline, shown.message):
            lines += _prose(question.prompt, room)
        if question.url:
            lines += [paint(line, "running") for line in fold(visible(question.url), room)]
        if question.detail:
            lines += _prose(question.detail, room, "dim")
        if not asking:
            lines += _options(question, room)
    return lines


def _options(question: Question, room: int | None) -> list[Styled]:
    lines = []
    for key, option in keyed(question).items():
        note = f" ({option.description})" if option.description else ""
        lines += _item("" if key == option.label else f"{key}  ", option.label + note, room)
    return lines


def _approval(shown: ApprovalRequest, room: int | None, asking: bool) -> list[Styled]:
    lines = [line for part in shown.display for line in _part(part, room)]
    if not asking:
        for number, grant in enumerate(shown.grants, 1):
            lines += _prose(f"Wider grant {number}: {grant.label}", room, "dim")
    if shown.state == "pending" and not asking:
        lines.append(paint(f"Expires at {moment(shown.expires_at)}", "dim"))
    return lines


def _part(part: Line, room: int | None) -> list[Styled]:
    if part.style == "warning":
        return _prose(part.text, room, "error")
    label = " ".join(part.label.split())
    if part.style != "diff" and len(fold(f"{label}: {part.text}", room)) == 1:
        return [join(paint(f"{label}: ", "dim"), part.text)]
    lines = _prose(f"{label}:", room, "dim")
    split = wrap if part.style == "text" else fold
    for line in part.text.removesuffix("\n").split("\n"):
        style = style_of(line) if part.style == "diff" else "neutral"
        # A command that only ran out of room must not look like two commands.
        for number, piece in enumerate(split(line, less(room, 2))):
            lead = paint("↪ ", "dim") if number and split is fold else "  "
            lines.append(join(lead, paint(piece, style)))
    return lines


def _failure(shown: FailureRequest, room: int | None) -> list[Styled]:
    status = "" if shown.exit_status is None else f", exit status {shown.exit_status}"
    lines = _prose(shown.reason, room) + _prose(f"{shown.code}{status}", room, "dim")
    if shown.stderr and shown.stderr.strip() not in shown.reason:
        end = fold(printed(shown.stderr).strip("\n"), less(room, 2))
        lines += [paint("The end of stderr:", "dim"), *(join("  ", line) for line in end)]
    if shown.tried:
        lines.append(paint("What has already been tried", "dim"))
    for attempt in shown.tried:
        delay = f", after {duration(attempt.delay)}" if attempt.delay else ""
        lines += _item(
            f"{attempt.number}. ", f"{moment(attempt.at)}{delay}: {attempt.result}", room
        )
    return lines
