import os
import sys

import click

from wakeful.cli import daemon, service
from wakeful.cli.draw.checks import check
from wakeful.cli.output import say, say_json, say_lines
from wakeful.cli.params import json_option
from wakeful.client import Problem
from wakeful.config import load_config


@click.group()
def command() -> None:
    """It is a systemd user unit on Linux, and a launch agent on macOS. Stopping or restarting it
    leaves agents running.
    """


@command.command()
@click.option("--print", "only_print", is_flag=True, help="Print the definition; install nothing.")
def install(only_print: bool) -> None:
    """Install and start it, with this shell's PATH."""
    home, manager = daemon.local_home(), service.manager()
    if only_print:
        say(os.fsdecode(manager.definition(home)).rstrip())
        return
    load_config(home.config)
    other = manager.installed()
    if other and not manager.serves(home) and (served := other.environment.get("WAKEFUL_HOME")):
        detail = f"The service belongs to another home, {served}; uninstall it first"
        raise Problem("wrong_state", detail)
    home.create()
    manager.install(home)
    if old := daemon.running(home):
        daemon.stop(home, old)
    server = daemon.start(home)
    say(f"Installed {manager.file}\nThe server is running at {server.url}\n{manager.advice}")


@command.command()
def uninstall() -> None:
    """Stop and remove it. Agents go on."""
    manager = service.manager()
    if not manager.installed():
        say("The service is not installed.")
        return
    manager.uninstall()
    say(f"Removed {manager.file}")


@command.command()
@json_option
def status(as_json: bool) -> None:
    """Say how it is; exit 1 unless it serves this home."""
    home, manager = daemon.local_home(), service.manager()
    found = manager.check(home)
    if as_json:
        say_json(found)
    else:
        say_lines(check(found))
    sys.exit(not (found.ok and manager.serves(home)))
