import sys

import click

from wakeful.cli.live.follow import follow
from wakeful.cli.output import interactive
from wakeful.cli.params import task_argument
from wakeful.client import Client

RECENT_EVENTS = 500


@click.command()
@task_argument
@click.option("-v", "--verbose", is_flag=True, help="Show thinking, whole outputs and diffs.")
def command(task: str, verbose: bool) -> None:
    """It shows the end of the transcript, then goes on as `run` does."""
    if not interactive():
        raise click.UsageError("This needs a terminal. Elsewhere, use `wakeful logs -f`.")
    client = Client()
    view = client.task(task)
    sys.exit(follow(client, view, max(view.revision - RECENT_EVENTS, 0), verbose))
