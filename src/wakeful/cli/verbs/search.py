import click

from wakeful.cli.params import json_option
from wakeful.cli.verbs.ls import limit_option, list_tasks


@click.command()
@click.argument("words", nargs=-1, required=True)
@limit_option
@json_option
def command(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Archived tasks are searched too."""
    list_tasks(limit, as_json, "Nothing matches.", q=" ".join(words), archived="any")
