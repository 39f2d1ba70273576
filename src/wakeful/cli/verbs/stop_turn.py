import click

from wakeful.cli.acting import report
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@json_option
def command(task: str, as_json: bool) -> None:
    """The task then waits for a message, or for `wakeful resume --continue`."""
    report(Client().stop_turn(task), as_json)
