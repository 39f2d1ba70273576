import sys

import click

from wakeful.cli import acting
from wakeful.cli.draw import tasks as draw
from wakeful.cli.output import paint, remark, say_lines
from wakeful.cli.params import json_option, tasks_argument
from wakeful.client import Client
from wakeful.core.views import TaskView


@click.command()
@tasks_argument
@click.option("--no-wait", is_flag=True, help="Return once the stop has been asked for.")
@json_option
def command(tasks: tuple[str, ...], no_wait: bool, as_json: bool) -> None:
    """It waits until the processes are confirmed gone, sub-tasks' too, and lists what had already
    happened.
    """
    client = Client()
    asked: list[TaskView] = []
    fine = acting.attempt_each(tasks, lambda task: asked.append(client.cancel(task)))
    if not (no_wait or as_json) and any(task.stop_requested for task in asked):
        remark(paint("Stopping…", "dim"))
    for task in asked:
        outcome = task if no_wait else acting.stopped(client, task)
        acting.report(outcome, as_json)
        if outcome.stop_requested and not no_wait:
            fine = False
            remark("Its processes are not confirmed gone yet; wakeful keeps trying.")
        if not as_json and outcome.state == "canceled":
            say_lines(draw.already_happened(client.summary(task.id)))
        elif not as_json:
            say_lines(draw.next_commands(outcome))
    sys.exit(not fine)
