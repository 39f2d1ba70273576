import click

from wakeful.cli import deciding
from wakeful.cli.params import RequestId, json_option
from wakeful.client import Client
from wakeful.core.requests import FailureRequest, QuestionRequest, Response


@click.command()
@click.argument("name", type=RequestId(QuestionRequest, FailureRequest), metavar="REQUEST|TASK")
@json_option
def command(name: str, as_json: bool) -> None:
    """The agent is told, and goes on without it."""
    client = Client()
    request, _ = deciding.find(client, name, QuestionRequest, FailureRequest)
    question = isinstance(request, QuestionRequest)
    response = Response(skip=True) if question else Response(decision="skip")
    deciding.settle(client, request, response, as_json)
