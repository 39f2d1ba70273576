import click

from wakeful.cli import daemon
from wakeful.cli.output import say, say_json
from wakeful.cli.params import json_option
from wakeful.cli.verbs.serve import host_option, port_option


@click.command()
@host_option
@port_option
@json_option
def command(host: str | None, port: int | None, as_json: bool) -> None:
    """It returns once the server answers."""
    home = daemon.local_home()
    already = daemon.running(home)
    server = already or daemon.start(home, host, port)
    if as_json:
        say_json(server)
        return
    say(f"The server is {'already ' if already else ''}running at {server.url}")
    if already and (host or port):
        say("To move it, give the same options to `wakeful restart`.")
