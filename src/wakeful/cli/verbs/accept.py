import sys

import click

from wakeful.cli.acting import report
from wakeful.cli.draw.tasks import branch, next_commands
from wakeful.cli.output import complain, hang, remark, say_lines
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client, Problem


@click.command()
@task_argument
@click.option("--merge", is_flag=True, help="Merge its branch into the one that it began from.")
@click.option(
    "--reviewed", metavar="TREE", help="Refuse if the work differs from what `diff` showed."
)
@json_option
def command(task: str, merge: bool, reviewed: str | None, as_json: bool) -> None:
    """Without --merge, the work stays on the task's branch."""
    client = Client(timeout=600)  # A merge runs the repository's hooks.
    try:
        view = client.accept(task, merge=merge, reviewed=reviewed)
    except Problem as problem:
        if problem.code != "merge_failed":
            raise
        complain(problem.detail)
        for line in next_commands(client.task(task)):
            remark(line)
        sys.exit(1)
    report(view, as_json)
    if not as_json and (where := branch(view)):
        say_lines(hang("  ", f"Branch {where}"))
