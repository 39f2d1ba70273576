import click

from wakeful.home import Home

host_option = click.option("--host", help="The address to listen on.  [default: the config's]")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="PORT", help="0 picks a free one."
)


@click.command()
@host_option
@port_option
def command(host: str | None, port: int | None) -> None:
    """It runs in this very process, until Ctrl-C or SIGTERM. Agents go on without it."""
    from wakeful.api.server import serve

    serve(Home(), host, port)
