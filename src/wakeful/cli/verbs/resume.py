import sys
from contextlib import suppress

import click

from wakeful.cli import acting
from wakeful.cli.draw import requests
from wakeful.cli.draw import tasks as draw
from wakeful.cli.output import remark, say_lines
from wakeful.cli.params import TaskId, json_option
from wakeful.client import Client, busy
from wakeful.core.requests import FailureRequest
from wakeful.core.states import TERMINAL
from wakeful.core.views import TaskView

RECOVERY_SECONDS = 60


@click.command()
@click.argument("tasks", type=TaskId(), nargs=-1, metavar="[TASK]...")
@click.option("--all", "everything", is_flag=True, help="Every interrupted task.")
@click.option("-c", "--continue", "proceed", is_flag=True, help="Also have it go on working.")
@click.option("--no-wait", is_flag=True, help="Return without waiting for the agent to be back.")
@json_option
def command(
    tasks: tuple[str, ...], everything: bool, proceed: bool, no_wait: bool, as_json: bool
) -> None:
    """The agent comes back with its conversation, and is sent no prompt unless you add
    --continue. That also continues a turn that was stopped or cut short, and runs an interrupted
    command again.
    """
    if everything == bool(tasks):
        raise click.UsageError("Name tasks, or give --all.")
    client = Client()
    if everything:
        interrupted = client.all_tasks(interrupted=True, state=["needs_input"])
        tasks = tuple(task.id for task in interrupted if not busy(task))
        if not tasks:
            remark("No task is interrupted.")
            return
    asked: list[TaskView] = []

    def resume(name: str) -> None:
        held = "start" in client.task(name).actions
        asked.append(client.start(name) if held else client.resume(name, proceed=proceed))

    fine = acting.attempt_each(tasks, resume)
    for task in asked:
        outcome = task if no_wait else _recovered(client, task)
        acting.report(outcome, as_json)
        failures = [r for r in outcome.pending if isinstance(r, FailureRequest)]
        fine &= not (outcome.interrupted and failures)
        if not as_json:
            say_lines(
                [x for r in failures for x in requests.request(r)] + draw.next_commands(outcome)
            )
    sys.exit(not fine)


def _recovered(client: Client, task: TaskView) -> TaskView:
    def over(now: TaskView) -> bool:
        # A question that outlived its agent hides "Resuming…" in the indicator.
        waits_again = "resume" in now.actions or now.state in TERMINAL
        return not now.interrupted or waits_again or now.state == "queued"

    if over(task):
        return task
    with suppress(TimeoutError):
        return client.wait(task.id, until=over, timeout=RECOVERY_SECONDS)
    return client.task(task.id)
