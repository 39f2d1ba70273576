from pathlib import Path

import click
import msgspec

from wakeful.cli.output import say, say_json
from wakeful.cli.params import force_option, save, task_argument
from wakeful.client import Client


@click.command()
@task_argument
@click.option("--json", "as_json", is_flag=True, help="JSON, in place of Markdown.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write it to this file.")
@force_option
def command(task: str, as_json: bool, output: Path | None, force: bool) -> None:
    data = Client(timeout=600).export(task, "json" if as_json else "markdown")
    if output:
        save(output, data, force)
    elif as_json:
        say_json(msgspec.Raw(data))
    else:
        say(data.decode().removesuffix("\n"))
