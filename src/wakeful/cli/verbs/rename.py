import click

from wakeful.cli.acting import report
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@click.argument("words", nargs=-1, required=True, metavar="TITLE")
@json_option
def command(task: str, words: tuple[str, ...], as_json: bool) -> None:
    """The agent never replaces it."""
    report(Client().rename(task, " ".join(words)), as_json, "Renamed")
