import click

from wakeful.cli import daemon
from wakeful.cli.output import say, say_json
from wakeful.cli.params import json_option
from wakeful.cli.verbs.serve import host_option, port_option
from wakeful.config import load_config


@click.command()
@host_option
@port_option
@json_option
def command(host: str | None, port: int | None, as_json: bool) -> None:
    """Do this after an upgrade. A host or port that the old server was given is kept."""
    home = daemon.local_home()
    load_config(home.config)  # A typo must not cost the server that is running.
    if old := daemon.running(home):
        old_host, old_port = daemon.overrides(old)
        host, port = host or old_host, old_port if port is None else port
        daemon.stop(home, old)
    server = daemon.start(home, host, port)
    if as_json:
        say_json(server)
    else:
        say(f"The server is running at {server.url}")
