import click

from wakeful.cli.draw import requests, tasks
from wakeful.cli.draw.values import age
from wakeful.cli.output import Cell, remark, say, say_json, say_lines, table
from wakeful.cli.params import json_option
from wakeful.client import Client, busy
from wakeful.core.shapes import Page


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Pending requests, oldest first; then tasks that are interrupted, paused or ready for review.
    `--json` prints the requests.
    """
    client = Client()
    pending = list(client.all_requests())
    if as_json:
        say_json(Page(pending))
        return
    waiting = list(client.all_tasks(state=("needs_input", "review", "failed")))
    titles = {task.id: task.title for task in waiting}
    rows: list[list[Cell]] = []
    for request in pending:
        kind = requests.KINDS[type(request)]
        rows.append(
            [
                request.id,
                (kind, "error" if kind == "failure" else "warning"),
                requests.subject(request),
                age(request.created_at),
                (f"{request.task} {titles.get(request.task, '')}", "dim"),
            ]
        )
    others = [
        task for task in waiting if not (task.pending or busy(task) or task.state == "failed")
    ]
    if rows:
        headings = ["REQUEST", "KIND", "ABOUT", "AGE", "TASK"]
        say_lines(table(headings, rows, ["ABOUT", "TASK"], drop=["AGE", "TASK"], right=["AGE"]))
    if rows and others:
        say()
    if others:
        say_lines(tasks.listing(others))
    if not rows and not others:
        remark("Nothing needs you.")
