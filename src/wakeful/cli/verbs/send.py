import click

from wakeful.cli.output import say, say_json
from wakeful.cli.params import json_option, task_argument, text_of
from wakeful.client import Client
from wakeful.core.shapes import Queued


@click.command()
@task_argument
@click.argument("words", nargs=-1, metavar="TEXT")
@json_option
def command(task: str, words: tuple[str, ...], as_json: bool) -> None:
    """A busy agent gets it when its turn ends. The text can also come from standard input."""
    client = Client()
    message = client.send(task, text_of(words, "the message's text"))
    if as_json:
        say_json(Queued(message))
        return
    view = client.task(task)
    if message in view.queue:
        say(f"Queued. To take it back: wakeful withdraw {view.id} {message.id}")
    else:
        say("Sent.")
