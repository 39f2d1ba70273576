import sys

import click

from wakeful.cli.acting import attempt_each, report
from wakeful.cli.params import json_option, tasks_argument
from wakeful.client import Client


@click.command()
@tasks_argument
@json_option
def command(tasks: tuple[str, ...], as_json: bool) -> None:
    """Nothing is deleted. `wakeful ls --archived` lists them."""
    client = Client()
    fine = attempt_each(tasks, lambda task: report(client.archive(task), as_json, "Archived"))
    sys.exit(not fine)
