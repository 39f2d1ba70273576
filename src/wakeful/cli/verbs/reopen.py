import click

from wakeful.cli.acting import report
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@json_option
def command(task: str, as_json: bool) -> None:
    """It then waits for a message."""
    report(Client().reopen(task), as_json)
