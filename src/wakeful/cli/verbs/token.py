import click

from wakeful.cli.draw.values import moment
from wakeful.cli.output import paint, remark, say, say_json, say_lines, table
from wakeful.cli.params import json_option
from wakeful.client import Client
from wakeful.core.shapes import SCOPES, Page


@click.group()
def command() -> None:
    """Programs, and `wakeful` on other machines, give one in WAKEFUL_TOKEN."""


@command.command()
@click.option("--name", default="token", help="Recorded as who made each decision.")
@click.option(
    "--scope",
    "given",
    multiple=True,
    metavar="SCOPE",
    help=f"Of {', '.join(SCOPES)}; repeat it, or use commas.  [default: all]",
)
@json_option
def create(name: str, given: tuple[str, ...], as_json: bool) -> None:
    """Make a token, and show it once."""
    asked = {word.strip() for each in given for word in each.split(",")}
    if unknown := asked - set(SCOPES):
        raise click.UsageError(f"{min(unknown)!r} is no scope; there are {', '.join(SCOPES)}.")
    issued = Client().create_token(name, [scope for scope in SCOPES if scope in asked or not given])
    if as_json:
        say_json(issued)
        return
    say(issued.token)
    remark(paint(f"Token {issued.id} may {', '.join(issued.scopes)}. It is shown only now.", "dim"))


@command.command("list")
@json_option
def list_them(as_json: bool) -> None:
    """List tokens and signed-in devices."""
    tokens = Client().tokens()
    if as_json:
        say_json(Page(tokens))
        return
    if not tokens:
        remark("There are no tokens.")
        return
    rows = (
        [t.id, t.name, "device" if t.device else "token", ",".join(t.scopes), moment(t.created_at)]
        for t in tokens
    )
    say_lines(
        table(["ID", "NAME", "KIND", "SCOPES", "CREATED"], rows, ["NAME"], ["CREATED", "KIND"])
    )


@command.command()
@click.argument("token_id", metavar="ID")
@json_option
def revoke(token_id: str, as_json: bool) -> None:
    """End a token, or sign a device out."""
    token = Client().revoke_token(token_id)
    if as_json:
        say_json(token)
    else:
        say(f"Revoked {token.id} ({token.name}).")
