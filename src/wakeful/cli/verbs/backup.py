from pathlib import Path

import click

from wakeful.cli.daemon import local_home
from wakeful.cli.output import say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """It holds the record and the artifacts."""
    from wakeful.supervisor.backup import backup

    say(backup(local_home(), file))
