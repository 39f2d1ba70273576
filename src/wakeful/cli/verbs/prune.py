import time

import click

from wakeful.cli.draw.values import counted, moment, size
from wakeful.cli.output import hang, remark, say, say_json, say_lines, table
from wakeful.cli.params import Duration, go_ahead, json_option, yes_option
from wakeful.client import Client
from wakeful.core.reports import Pruned


@click.command()
@click.option(
    "--older-than", type=Duration(), required=True, help="Unchanged for this long, such as 30d."
)
@yes_option
@json_option
def command(older_than: float, yes: bool, as_json: bool) -> None:
    """It lists what would go, and asks. With --json it only lists, unless you add --yes."""
    client = Client(timeout=3600)
    listed_at = time.time()
    result = client.prune(older_than, confirm=yes)
    if as_json:
        say_json(result)
        return
    _list(result)
    if not result.items:
        remark("There is nothing to remove.")
        return
    if not yes:
        go_ahead(f"Remove {_total(result)} for good?", False, "Nothing was removed.")
        # A task that has grown old enough while the question stood was not on the list.
        result = client.prune(older_than + time.time() - listed_at, confirm=True)
    say(f"Removed {_total(result)}.")


def _list(result: Pruned) -> None:
    if result.items:
        rows = ([x.id, x.title, moment(x.updated_at), size(x.size)] for x in result.items)
        say_lines(table(["ID", "TITLE", "CHANGED", "SIZE"], rows, ["TITLE"], right=["SIZE"]))
    for task, reason in result.kept.items():
        say_lines(hang("", f"{task} stays: {reason}", "warning"))


def _total(result: Pruned) -> str:
    return f"{counted(len(result.items), 'task')} ({size(sum(x.size for x in result.items))})"
