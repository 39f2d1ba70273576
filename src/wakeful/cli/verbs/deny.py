import click

from wakeful.cli import deciding
from wakeful.cli.params import RequestId, json_option
from wakeful.client import Client
from wakeful.core.requests import ApprovalRequest, Response


@click.command()
@click.argument("name", type=RequestId(ApprovalRequest), metavar="REQUEST|TASK")
@json_option
def command(name: str, as_json: bool) -> None:
    client = Client()
    request, _ = deciding.find(client, name, ApprovalRequest)
    deciding.settle(client, request, Response(decision="deny"), as_json)
