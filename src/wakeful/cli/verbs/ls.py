from typing import Any, get_args

import click

from wakeful.cli.draw.tasks import listing
from wakeful.cli.output import paint, remark, say_json, say_lines
from wakeful.cli.params import TaskId, json_option
from wakeful.client import Client
from wakeful.core import limits
from wakeful.core.states import State

limit_option = click.option(
    "-n",
    "--limit",
    type=click.IntRange(1),
    default=50,
    metavar="N",
    help="At most N.  [default: 50]",
)


@click.command()
@click.option(
    "-s",
    "--state",
    type=click.Choice(get_args(State)),
    multiple=True,
    metavar="STATE",
    help=f"One of {', '.join(get_args(State))}. Can be repeated.",
)
@click.option("--interrupted", is_flag=True, help="Only those that a restart interrupted.")
@click.option("--parent", type=TaskId(), help="Only the sub-tasks of this one.")
@click.option("--archived", is_flag=True, help="Only archived tasks.")
@click.option("-a", "--all", "everything", is_flag=True, help="Archived tasks too.")
@limit_option
@json_option
def command(archived: bool, everything: bool, limit: int, as_json: bool, **filters: Any) -> None:
    """The newest come first."""
    empty = "No tasks yet. Start one with `wakeful run`."
    if archived or any(filters.values()):
        empty = "No such tasks."
    list_tasks(limit, as_json, empty, archived="any" if everything else archived, **filters)


def list_tasks(limit: int, as_json: bool, empty: str, **filters: Any) -> None:
    client = Client()
    page = client.tasks(**filters, limit=min(limit, limits.PAGE))
    while page.next and (room := limit - len(page.items)):
        more = client.tasks(**filters, limit=min(room, limits.PAGE), cursor=page.next)
        page.items, page.next = page.items + more.items, more.next
    if as_json:
        say_json(page)
    elif not page.items:
        remark(empty)
    else:
        say_lines(listing(page.items))
        if page.next:
            remark(paint(f"These are the newest {limit}; --limit shows more.", "dim"))
