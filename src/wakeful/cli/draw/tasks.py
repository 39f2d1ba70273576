"""A task: as one line, as a row, and in full."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from wakeful.cli.draw.requests import commands
from wakeful.cli.draw.values import age, cost, counted, moment, size
from wakeful.cli.output import Cell, Style, Styled, columns, fit, hang, join, less, paint, table
from wakeful.core.ledger import usd
from wakeful.core.text import duration
from wakeful.core.views import SupervisionView, TaskView
from wakeful.core.wording import Icon

if TYPE_CHECKING:
    from wakeful.core.summary import Summary

ICONS: dict[Icon, str] = {
    "approval": "!",
    "question": "?",
    "running": "●",
    "completed": "✓",
    "failed": "✗",
    "canceled": "⊘",
    "interrupted": "⚠",
    "queued": "○",
    "needs_input": "…",
    "review": "◆",
}
_OUTCOMES: dict[str, tuple[str, Style, str]] = {
    "done": ("✓ ", "ok", ""),
    "failed": ("✗ ", "error", " (failed)"),
    "under_way": ("● ", "running", " (under way)"),
    "unknown": ("? ", "warning", " (its outcome is not known)"),
}


def indicator(task: TaskView) -> tuple[str, Style]:
    return f"{ICONS[task.indicator.icon]} {task.indicator.label}", task.indicator.tone


def listing(tasks: Sequence[TaskView]) -> list[Styled]:
    def row(task: TaskView) -> list[Cell]:
        ahead: Cell = (task.warnings[0].text, "warning") if task.warnings else (_ahead(task), "dim")
        title = ("↳ " if task.parent else "") + task.title + (" (archived)" * task.archived)
        agent = task.agent or "command"
        return [
            task.id,
            indicator(task),
            title,
            agent,
            age(task.created_at),
            cost(task.cost),
            ahead,
        ]

    return table(
        ["ID", "STATE", "TITLE", "AGENT", "AGE", "COST", "NEXT"],
        map(row, tasks),
        shrink=["TITLE", "NEXT"],
        drop=["AGENT", "COST", "AGE", "NEXT"],
        right=["AGE", "COST"],
    )


def _ahead(task: TaskView) -> str:
    return (task.state == "working" and task.activity) or task.next_action or ""


def status(task: TaskView, done: str | None = None) -> list[Styled]:
    """Where a task stands after an action."""
    text, tone = indicator(task)
    if done:
        text, tone = done, "neutral"
    head = join(task.id, "  ", paint(text, tone), "  ")
    lines = [join(head, fit(task.title, less(columns(), len(task.id) + len(text) + 4)))]
    if task.note:
        lines += hang("  ", task.note)
    if not done and task.next_action and task.next_action != task.indicator.label:
        lines += hang("  ", task.next_action, "dim")
    return lines


def next_commands(task: TaskView) -> list[Styled]:
    """What a person would type next."""
    if task.pending:
        return [paint(f"  {command}", "dim") for each in task.pending for command in commands(each)]
    reviewable = task.workspace and task.workspace.branch
    verbs = {
        "resume": ["resume {}"],
        "continue": ["resume {} --continue"],
        "accept": ["diff {}", "accept {} --merge"] if reviewable else ["accept {}"],
        "abandon": ["abandon {}"],
        "start": ["resume {}"],
    }
    offered = [verb for action in task.actions for verb in verbs.get(action, ())]
    return [paint(f"  wakeful {verb.format(task.id)}", "dim") for verb in offered]


def fields(pairs: Sequence[tuple[str, str | None]]) -> list[Styled]:
    """Labelled values in two columns. Those without a value are left out."""
    indent = max(len(label) for label, _ in pairs) + 2
    return [
        line
        for name, text in pairs
        if text
        for line in hang(paint(name.ljust(indent), "dim"), text)
    ]


def head(task: TaskView) -> list[Styled]:
    text, tone = indicator(task)
    lines = [
        *hang("", task.title, "bold"),
        join(paint(text, tone), paint(f" since {moment(task.since)}", "dim")),
    ]
    if task.continuity:
        lines.append(paint(task.continuity, "dim"))
    settings, space = task.settings, task.workspace
    agent = join(
        task.agent or "",
        settings.model_label or settings.model or "",
        f"mode {mode}" if (mode := settings.mode_label or settings.mode) else "",
        "parked until the next message" if task.parked else "",
        between=" · ",
    )
    spent = join(
        "not reported" if task.cost is None else usd(task.cost),
        "" if task.budget is None else f" of {usd(task.budget)}",
        f", with {usd(task.reserved)} reserved" if task.reserved else "",
    )
    return lines + fields(
        [
            ("Task", task.id + " (archived)" * task.archived),
            ("Next", task.next_action),
            ("Doing", task.activity),
            ("Progress", progress(task)),
            ("Next try", moment(task.retry_at) if task.retry_at else None),
            ("Interrupted", moment(task.interrupted.at) if task.interrupted else None),
            ("Agent", agent),
            ("Command", shlex.join(task.command or ())),
            ("Folder", task.cwd),
            ("Workspace", space.path if space and space.present else None),
            ("Branch", branch(task)),
            ("Runner", task.runner),
            ("Parent", task.parent),
            ("Cost", spent if task.agent or task.cost or task.budget else None),
            ("Time limit", duration(task.timeout) if task.timeout else None),
            ("Created", moment(task.created_at)),
        ]
    )


def branch(task: TaskView) -> str | None:
    space = task.workspace
    if space and space.merged:
        return f"{space.branch}, merged into {space.target} as {space.merged[:12]}"
    return space.branch if space else None


def progress(task: TaskView) -> str:
    if not task.progress:
        return ""
    return f"{task.progress.done:,} of {task.progress.total:,} {task.progress.label or ''}".strip()


def artifacts(task: TaskView) -> list[Styled]:
    rows: Iterator[list[Cell]] = (
        [a.name, a.label, str(a.current.number), size(a.current.size), (a.notice or "", "warning")]
        for a in task.artifacts
    )
    headings = ["NAME", "STATUS", "VERSION", "SIZE", ""]
    return table(headings, rows, shrink=["NAME", ""], right=["VERSION", "SIZE"])


def effects(summary: Summary, most: int = 20) -> list[Styled]:
    """The latest effects, and every one that needs a person's thought."""
    recent = len(summary.effects) - most
    shown = [
        effect
        for number, effect in enumerate(summary.effects)
        if number >= recent or effect.compensation or effect.outcome == "unknown"
    ]
    earlier = summary.earlier_effects + len(summary.effects) - len(shown)
    lines = [paint(f"… {counted(earlier, 'earlier effect')}", "dim")] if earlier else []
    for effect in shown:
        mark, tone, outcome = _OUTCOMES[effect.outcome]
        lines += hang(paint(mark, tone), fit(effect.title, 300) + outcome)
        if effect.compensation:
            lines += hang("  ", f"To undo it: {effect.compensation}", "dim")
    return lines


def already_happened(summary: Summary) -> list[Styled]:
    """A stop undoes nothing, so a canceled task says what it had done."""
    lines = effects(summary)
    return [paint("Before it stopped:", "bold"), *lines] if lines else []


def supervision(known: SupervisionView) -> list[Styled]:
    keeper = known.keeper and f"process {known.keeper.pid}, version {known.keeper_version}"
    lines = fields(
        [
            ("Run", known.run),
            ("Keeper", join(known.liveness or "", keeper or "", between=" · ")),
            ("Agent", f"process {known.agent.pid}" if known.agent else None),
            ("Capture", known.capture),
            ("Input", known.input),
        ]
    )
    for entry in known.history:
        started = entry.started_at and f"{entry.started_label} {moment(entry.started_at)}"
        text = join(entry.label, f"process {entry.identity.pid}", started or "", between=" · ")
        lines += hang("", text)
    return lines
