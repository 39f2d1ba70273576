import sys

import click

from wakeful.cli import deciding
from wakeful.cli.draw import requests
from wakeful.cli.output import confirm, interactive, remark, say_lines
from wakeful.cli.params import RequestId, json_option
from wakeful.client import Client, Problem
from wakeful.core.requests import ApprovalRequest, Response


@click.command()
@click.argument("name", type=RequestId(ApprovalRequest), metavar="REQUEST|TASK")
@click.option("--grant", "number", type=click.IntRange(1), metavar="N", help="Give wider grant N.")
@json_option
def command(name: str, number: int | None, as_json: bool) -> None:
    """It approves once, and only the proposal that the request holds. Given a task, it shows that
    proposal and asks; so off a terminal it needs the request's own id.
    """
    client = Client()
    request, by_id = deciding.find(client, name, ApprovalRequest)
    assert isinstance(request, ApprovalRequest)
    if number and number > len(request.grants):
        raise Problem("invalid_response", f"This request has no wider grant {number}")
    grant = request.grants[number - 1] if number else None
    if not by_id:
        if not interactive():
            detail = (
                "Off a terminal, name the request, so that you approve only what you have read:\n"
                f"  wakeful show {request.id}\n  wakeful approve {request.id}"
            )
            raise Problem("invalid_request", detail)
        say_lines(requests.request(request))
        if not confirm(f"Approve, with the grant “{grant.label}”?" if grant else "Approve once?"):
            remark(f"It is still pending. To refuse it: wakeful deny {request.id}")
            sys.exit(1)
    response = Response(
        decision="approve", digest=request.digest, grant=grant.id if grant else None
    )
    deciding.settle(client, request, response, as_json)
