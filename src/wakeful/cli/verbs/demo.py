import signal
import sys

import click

from wakeful.cli.demo import play, stage
from wakeful.cli.output import interactive


@click.command()
@click.option(
    "--auto/--no-auto",
    default=None,
    help="Have it answer, approve and kill the server by itself.  [default: only off a terminal]",
)
@click.option("--no-browser", is_flag=True, help="Print the page's link, and do not open it.")
def command(auto: bool | None, no_browser: bool) -> None:
    """A bundled agent reviews made-up incidents, and you kill the server midway. It all happens in
    a scratch folder with a server of its own, and leaves nothing behind.
    """
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    auto = not interactive() if auto is None else auto
    with stage.Stage() as scene:
        play.introduce(scene, browse=interactive() and not (auto or no_browser))
        if interactive() and not auto:
            finished = play.with_person(scene)
        else:
            finished = play.as_transcript(scene, auto)
    sys.exit(not finished)
