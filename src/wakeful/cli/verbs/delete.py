import click

from wakeful.cli.output import say, say_json
from wakeful.cli.params import go_ahead, json_option, task_argument, yes_option
from wakeful.client import Client, Problem


@click.command()
@task_argument
@yes_option
@json_option
def command(task: str, yes: bool, as_json: bool) -> None:
    """Its sub-tasks go with it. Work on its branch stays in the repository."""
    client = Client(timeout=600)
    view = client.task(task)
    go_ahead(f"Delete {view.id}, “{view.title}”, for good?", yes, "Nothing was deleted.")
    result = client.delete(view.id)
    if not result.removed or view.id in result.kept:
        raise Problem("wrong_state", result.kept.get(view.id, "Nothing was deleted"))
    if as_json:
        say_json(result)
    else:
        say(f"Deleted {', '.join(item.id for item in result.items)}.")
