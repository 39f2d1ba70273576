import click

from wakeful.cli import daemon
from wakeful.client import Problem


@click.command()
def command() -> None:
    """It can start, list, read, message and cancel tasks, and can decide nothing. It starts the
    server if none is up.
    """
    try:
        from wakeful.mcp import serve
    except ModuleNotFoundError as error:
        if error.name != "mcp":
            raise
        raise Problem("invalid_request", "This needs wakeful's `mcp` extra") from None
    daemon.connected()
    serve()
