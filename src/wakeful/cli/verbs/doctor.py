import shlex
import sys

import click

from wakeful import __version__
from wakeful.cli import service
from wakeful.cli.draw.checks import check
from wakeful.cli.draw.values import counted
from wakeful.cli.output import say_json, say_lines
from wakeful.cli.params import json_option
from wakeful.client import Client, Problem, Unreachable
from wakeful.config import load_config
from wakeful.core.reports import Check, Health
from wakeful.home import Home


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Each finding says how to mend it, and any makes it exit 1. With the server down, it checks
    what it can from here.
    """
    client = Client(timeout=10)
    checks = _server(client)
    if client.home:
        named = {found.name for found in checks}
        checks += [found for found in _here(client.home) if found.name not in named]
    health = Health(all(found.ok for found in checks), checks)
    if as_json:
        say_json(health)
    else:
        say_lines(line for found in checks for line in check(found))
    sys.exit(not health.ok)


def _server(client: Client) -> list[Check]:
    try:
        server = client.server()
        checks = Client(timeout=3600).doctor().checks  # It replays the whole record.
    except Problem as problem:
        return [_unanswered(client, problem)]
    found = Check("server", True, f"Version {server.version}, at {server.url}")
    if client.home and server.version != __version__:
        detail = f"It is version {server.version}, but {__version__} is installed"
        found = Check("server", False, detail, "Run `wakeful restart`; agents go on")
    return [found, *checks]


def _unanswered(client: Client, problem: Problem) -> Check:
    if client.home is None:
        return Check("server", False, problem.detail, "Check WAKEFUL_URL and WAKEFUL_TOKEN")
    if not (isinstance(problem, Unreachable) and problem.absent):
        return Check("server", False, problem.detail, f"Look in {client.home.log}")
    runs = len(list(client.home.runs.glob("*/socket")))
    waiting = f"; {counted(runs, 'run')} will be taken up when it starts" if runs else ""
    mend = "Run `wakeful start`, then `wakeful doctor` again for the record and the agents"
    return Check("server", False, f"Not running{waiting}", mend)


def _here(home: Home) -> list[Check]:
    try:
        load_config(home.config)
        config = Check("config", True, f"{home.config}" if home.config.exists() else "The defaults")
    except Problem as problem:
        config = Check("config", False, problem.detail, "Correct the file")
    folder = Check("home", True, str(home.path))
    if home.path.exists() and home.path.stat().st_mode & 0o077:
        mend = f"Run `chmod 700 {shlex.quote(str(home.path))}`"
        folder = Check("home", False, f"Other users can look into {home.path}", mend)
    return [config, folder, service.manager().check(home)]
