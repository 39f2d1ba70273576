"""Arguments and options that several verbs share."""

import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from wakeful.cli.output import confirm, fit, interactive, remark
from wakeful.client import Client, Problem
from wakeful.core import ledger
from wakeful.core.text import parse_duration


class Completed(click.ParamType[str]):
    """A word that the shell completes from the server, or not at all if that is slow or away."""

    def convert(self, value: str, param: Any, ctx: Any) -> str:
        return value

    def offers(self, client: Client) -> dict[str, str]:
        raise NotImplementedError

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> list[CompletionItem]:
        try:
            offers = self.offers(Client(timeout=1))
        except Problem:
            return []
        return [
            CompletionItem(word, help=fit(meaning, 60))
            for word, meaning in offers.items()
            if word.startswith(incomplete)
        ]


class TaskId(Completed):
    name = "task"

    def offers(self, client: Client) -> dict[str, str]:
        return {task.id: task.title for task in client.tasks(archived="any", limit=100).items}


class RequestId(Completed):
    name = "request"

    def __init__(self, *kinds: type) -> None:
        self.kinds = kinds

    def offers(self, client: Client) -> dict[str, str]:
        return {r.id: r.headline for r in client.requests().items if isinstance(r, self.kinds)}


class AgentName(Completed):
    name = "agent"

    def offers(self, client: Client) -> dict[str, str]:
        return {agent.name: agent.status for agent in client.agents()}


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: str, param: Any, ctx: Any) -> float:
        try:
            return parse_duration(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def parse_usd(text: str) -> Decimal:
    try:
        return ledger.amount(Decimal(text.strip().removeprefix("$")), "An amount")
    except ArithmeticError:
        raise Problem("invalid_request", f"{text!r} is not an amount; write it like 2.50") from None


class Usd(click.ParamType[Decimal]):
    name = "usd"

    def convert(self, value: str, param: Any, ctx: Any) -> Decimal:
        try:
            return parse_usd(value)
        except Problem as problem:
            self.fail(problem.detail, param, ctx)


task_argument = click.argument("task", type=TaskId())
tasks_argument = click.argument("tasks", type=TaskId(), nargs=-1, required=True, metavar="TASK...")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the API's own shape.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")
force_option = click.option("--force", is_flag=True, help="Replace a file that is there.")


def text_of(words: tuple[str, ...], what: str) -> str:
    """The words as one text; standard input for `-`, or for none where it is a pipe or a file."""
    if words == ("-",) or (not words and not sys.stdin.isatty()):
        text = decoded(sys.stdin.buffer.read(), "Standard input")
    else:
        text = " ".join(words)
    if not text.strip():
        raise click.UsageError(f"Give {what}.")
    return text


def decoded(data: bytes, what: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Problem("invalid_request", f"{what} is not UTF-8 text") from None


def save(path: Path, data: bytes, force: bool) -> None:
    try:
        with path.open("wb" if force else "xb") as file:
            file.write(data)
    except FileExistsError:
        raise Problem("invalid_request", f"{path} exists; add --force to replace it") from None
    remark(f"Saved {path}")


def go_ahead(question: str, yes: bool, undone: str) -> None:
    """Return only if the person agrees. Off a terminal, that takes `--yes`."""
    if yes or (interactive() and confirm(question)):
        return
    remark(undone if interactive() else f"{undone} Add --yes to go ahead.")
    sys.exit(1)
