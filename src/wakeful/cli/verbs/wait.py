import sys

import click

from wakeful.cli.acting import exit_status, report, tell_connection
from wakeful.cli.output import remark
from wakeful.cli.params import Duration, json_option, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@click.option("--timeout", type=Duration(), help="Give up after this long, such as 10m.")
@json_option
def command(task: str, timeout: float | None, as_json: bool) -> None:
    """It waits through a restart of the server. The exit status is:

    \b
      0  ready for review, or completed
      1  failed or canceled
      3  needs input
    124  still working at the timeout
    """
    try:
        view = Client().wait(task, timeout=timeout, on_connection=tell_connection)
    except TimeoutError:
        remark("The time is up. The task goes on.")
        sys.exit(124)
    report(view, as_json)
    sys.exit(exit_status(view))
