import sys

import click

from wakeful.cli.draw.checks import check
from wakeful.cli.output import say_json, say_lines
from wakeful.cli.params import json_option
from wakeful.client import Client, Problem
from wakeful.core.reports import Check
from wakeful.core.shapes import Page


@click.group()
def command() -> None:
    pass


@command.command()
@json_option
def test(as_json: bool) -> None:
    """Send a test to each service; exit 1 if any fails."""
    results = Client(timeout=120).test_notifications()
    if as_json:
        say_json(Page(results))
    elif not results:
        raise Problem("invalid_config", "config.toml names no service to notify")
    else:
        say_lines(x for r in results for x in check(Check(r.target, r.ok, r.error or "Sent")))
    sys.exit(not (results and all(result.ok for result in results)))
