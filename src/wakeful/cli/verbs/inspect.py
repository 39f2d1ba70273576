import click

from wakeful.cli import keepers
from wakeful.cli.draw.tasks import supervision
from wakeful.cli.output import paint, remark, say_json, say_lines
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client, Problem, Unreachable


@click.command()
@task_argument
@click.option("--observer-parent", is_flag=True, help="Enter the calling program as an observer.")
@json_option
def command(task: str, observer_parent: bool, as_json: bool) -> None:
    """It says whether the keeper lives, whether output is captured and input delivered, and who
    has observed it. It records nothing, except that with --observer-parent the calling program
    gets one entry in the history, however often it asks.
    """
    client = Client(timeout=5)
    run = client.home and keepers.latest_run(client.home, task)
    if run:
        known = keepers.ask(run, keepers.parent_observer() if observer_parent else None)
    else:
        try:
            known = client.task(task).supervision
        except Unreachable:
            detail = f"No keeper here belongs to task {task!r}, and the server does not answer"
            raise Problem("not_found", detail) from None
        remark(paint("It has no keeper on this machine. This is what the record says.", "dim"))
    if as_json:
        say_json(known)
    else:
        say_lines(supervision(known))
