from pathlib import Path

import click

from wakeful.cli.daemon import local_home
from wakeful.cli.output import say


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """The server must be stopped. What is replaced is kept."""
    from wakeful.supervisor.backup import restore

    say(restore(local_home(), file))
