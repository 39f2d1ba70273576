"""The lines above the input: work in progress, the open form, and where the task stands."""

import time

from wakeful.cli.draw import tasks
from wakeful.cli.draw.feed import Feed
from wakeful.cli.draw.values import cost, moment, since
from wakeful.cli.output import Style, Styled, columns, fit, hang, join, less, paint, width
from wakeful.client import busy
from wakeful.core.views import TaskView

FRAME_SECONDS = 0.12
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def draw(
    task: TaskView,
    feed: Feed,
    rows: int,
    *,
    form: list[Styled],
    offered: list[str],
    online: bool,
    sending: bool,
    held_back: bool,
    error: str | None,
) -> list[Styled]:
    """`held_back`: a request waits for the message that is being written."""
    foot = [Styled(), _status(task, online, sending)]
    for warning in task.warnings:
        foot += hang(paint("⚠ ", "warning"), warning.text)
    if task.supervision.agent:
        foot += [_quiet(f"Queued: {message.preview}") for message in task.queue[-3:]]
    if held_back:
        foot += hang("  ", "A request is waiting: send or clear your message to see it", "warning")
    elif not form:
        writable = ["Type a message"] if "message" in task.actions else []
        foot += hang("  ", " · ".join([*writable, *offered]), "dim")
    if error:
        foot += hang("  ", error, "error")
    if form:
        return _around_choice(form, max(rows - len(foot), 1)) + foot
    work = feed.unfinished() + (feed.open_calls()[-5:] if online else [])
    return [*work, *foot][-rows:]


def _around_choice(form: list[Styled], rows: int) -> list[Styled]:
    """As much of a long form as fits; the arrow keys bring the rest into view."""
    if len(form) <= rows:
        return form
    chosen = next((at for at, line in enumerate(form) if "❯" in line), 0)
    start = min(max(chosen - rows // 2, 0), len(form) - rows + 1)
    return [*form[start : start + rows - 1], _quiet("↑ ↓ show the other choices")]


def _quiet(text: str) -> Styled:
    return join("  ", paint(fit(text, less(columns(), 2)), "dim"))


def _status(task: TaskView, online: bool, sending: bool) -> Styled:
    spinner = _SPINNER[int(time.monotonic() / FRAME_SECONDS) % len(_SPINNER)]
    text, tone = tasks.indicator(task)
    details = [task.id]
    if sending:
        text, tone = f"{spinner} Sending…", "running"
    elif not online:
        return _line("⚠ The server is away", "warning", ["reconnecting", "agents go on without it"])
    elif task.indicator.tone == "running":
        text = f"{spinner} {task.indicator.label}"
        details = [since(task.since), tasks.progress(task), task.id]
    if task.cost is not None:
        details.append(cost(task.cost) + (f" of {cost(task.budget)}" if task.budget else ""))
    if task.retry_at:
        details.append(f"next attempt at {moment(task.retry_at)}")
    elif (
        not task.pending and not (busy(task) and task.supervision.agent) and task.state != "review"
    ):
        details.append(task.next_action or "")
    details.append(task.continuity or "")
    mode = task.settings.mode_label or task.settings.mode
    return _line(text, tone, [*details, f"mode {mode}" if mode else ""])


def _line(text: str, tone: Style, details: list[str]) -> Styled:
    rest = fit(join(*details, between=" · "), less(columns(), width(text) + 3))
    return join(paint(text, tone), paint(f" · {rest}", "dim"))
