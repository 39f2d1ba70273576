import click

from wakeful.cli.acting import report
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client, Problem


@click.command()
@task_argument
@click.argument("message", required=False)
@json_option
def command(task: str, message: str | None, as_json: bool) -> None:
    """With no MESSAGE, the last one. `wakeful show` lists the queue."""
    client = Client()
    if message is None:
        if not (queue := client.task(task).queue):
            raise Problem("not_found", "No message is queued")
        message = queue[-1].id
    report(client.withdraw(task, message), as_json, "Message withdrawn")
