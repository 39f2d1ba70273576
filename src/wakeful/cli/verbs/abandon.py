import click

from wakeful.cli.acting import report
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@json_option
def command(task: str, as_json: bool) -> None:
    """For a lost host. The record says that its processes may still be running."""
    report(Client().abandon(task), as_json)
