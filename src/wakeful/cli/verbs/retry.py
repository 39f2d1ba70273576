from decimal import Decimal

import click

from wakeful.cli import deciding
from wakeful.cli.draw import requests
from wakeful.cli.output import interactive
from wakeful.cli.params import RequestId, Usd, json_option
from wakeful.client import Client, Problem
from wakeful.core.requests import Decision, FailureRequest, Response


@click.command()
@click.argument("name", type=RequestId(FailureRequest), metavar="REQUEST|TASK")
@click.option("--budget", type=Usd(), help="Raise a spent budget to this, and go on.")
@click.option("--fresh", is_flag=True, help="Start a new conversation, where the old one is lost.")
@click.option("--hand-over", is_flag=True, help="Have the agent resolve a failed merge.")
@click.option("--give-up", is_flag=True, help="Cancel the run instead.")
@json_option
def command(
    name: str, budget: Decimal | None, fresh: bool, hand_over: bool, give_up: bool, as_json: bool
) -> None:
    flags: dict[Decision, bool] = {
        "raise": budget is not None,
        "fresh": fresh,
        "hand_over": hand_over,
        "cancel": give_up,
    }
    chosen = [decision for decision, given in flags.items() if given]
    if len(chosen) > 1:
        raise click.UsageError("Give only one of --budget, --fresh, --hand-over and --give-up.")
    client = Client()
    request, _ = deciding.find(client, name, FailureRequest)
    assert isinstance(request, FailureRequest)
    response = Response(decision=chosen[0] if chosen else "retry", budget=budget)
    if response.decision not in request.actions:
        if chosen or not interactive():
            detail = "\n  ".join([f"{request.headline}. It offers:", *requests.commands(request)])
            raise Problem("invalid_response", detail)
        response = deciding.ask(request)
    deciding.settle(client, request, response, as_json)
