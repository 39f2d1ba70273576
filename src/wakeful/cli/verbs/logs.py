from collections.abc import Iterator

import click

from wakeful.cli import output
from wakeful.cli.acting import tell_connection
from wakeful.cli.draw import tasks
from wakeful.cli.draw.feed import Feed
from wakeful.cli.following import updates
from wakeful.cli.output import paint, remark, say_lines
from wakeful.cli.params import task_argument
from wakeful.cli.transcript import Transcript
from wakeful.client import Client, busy
from wakeful.core.events import Event
from wakeful.core.views import TaskView


@click.command()
@task_argument
@click.option("-f", "--follow", is_flag=True, help="Go on until the task has a result, or ends.")
@click.option("-n", "--tail", type=click.IntRange(0), metavar="N", help="Only the last N events.")
@click.option("-v", "--verbose", is_flag=True, help="Show thinking, whole outputs and diffs.")
@click.option("--json", "as_json", is_flag=True, help="Print the API's events, one to a line.")
def command(task: str, follow: bool, tail: int | None, verbose: bool, as_json: bool) -> None:
    client = Client()
    view = client.task(task)
    after = 0 if tail is None else max(view.revision - tail, 0)
    transcript = Transcript(Feed(view, verbose))
    for events, changed in (_followed if follow else _so_far)(client, view, after):
        view = changed or view
        if as_json:
            say_lines(map(output.as_json, events))
        else:
            transcript.add(events)
    if not as_json:
        transcript.finish()
        remark(paint(*tasks.indicator(view)))


Updates = Iterator[tuple[list[Event], TaskView | None]]


def _so_far(client: Client, task: TaskView, after: int) -> Updates:
    while after < task.revision and (events := client.events(task.id, after=after)):
        yield events, None
        after = events[-1].revision


def _followed(client: Client, task: TaskView, after: int) -> Updates:
    for events, changed in updates(client, task, after, tell_connection):
        yield events, changed
        if changed and not busy(changed) and changed.state != "needs_input":
            return
