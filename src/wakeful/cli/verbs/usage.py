from decimal import Decimal

import click

from wakeful.cli.draw.values import cost
from wakeful.cli.output import Cell, remark, say_json, say_lines, table
from wakeful.cli.params import json_option
from wakeful.client import Client
from wakeful.core.reports import Usage
from wakeful.core.shapes import Page
from wakeful.core.text import duration

_NUMBERS = ["TASKS", "COST", "COST UNKNOWN", "WORKED", "COMPLETED", "FAILED", "CANCELED", "OPEN"]


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1),
    default=30,
    metavar="N",
    help="The last N days.  [default: 30]",
)
@json_option
def command(days: int, as_json: bool) -> None:
    """Tasks count on the day that they began. Cost that was not reported is unknown, not zero."""
    usage = Client().usage(days)
    if as_json:
        say_json(Page(usage))
        return
    if not usage:
        remark("No task began in that time.")
        return
    rows: list[list[Cell]] = [[str(u.day), u.agent or "command", *_sums([u])] for u in usage]
    rows.append([(text, "bold") for text in ("Total", "", *_sums(usage))])
    drop = ["OPEN", "CANCELED", "FAILED", "COMPLETED", "WORKED"]
    say_lines(table(["DAY", "AGENT", *_NUMBERS], rows, ["AGENT"], drop, right=_NUMBERS))


def _sums(usage: list[Usage]) -> list[str]:
    tasks = sum(u.tasks for u in usage)
    unknown = sum(u.cost_unknown for u in usage)
    costs = [u.cost for u in usage if u.cost is not None]
    ended = [
        sum(u.outcomes.get(state, 0) for u in usage)
        for state in ("completed", "failed", "canceled")
    ]
    return [
        f"{tasks:,}",
        cost(sum(costs, Decimal(0)) if costs else None),
        f"{unknown:,} ({unknown / tasks:.0%})" if unknown else "0",
        duration(sum(u.seconds for u in usage)),
        *(f"{count:,}" for count in (*ended, tasks - sum(ended))),
    ]
