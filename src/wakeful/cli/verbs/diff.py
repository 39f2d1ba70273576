import click

from wakeful.cli.draw import diffs
from wakeful.cli.output import join, paint, remark, say_json, say_lines
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client, Problem


@click.command()
@task_argument
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--stat", is_flag=True, help="List the files, without their changes.")
@json_option
def command(task: str, paths: tuple[str, ...], stat: bool, as_json: bool) -> None:
    """Committed, uncommitted and new files together, against the commit that the task began at.
    A PATH is a file or a folder, from the top of the repository.
    """
    client = Client(timeout=120)
    view = client.task(task)
    changes = client.changes(view.id)
    if paths:
        roots = tuple(path.removeprefix("./").rstrip("/") + "/" for path in paths)
        changes.files = [file for file in changes.files if f"{file.path}/".startswith(roots)]
        if not changes.files:
            raise Problem("not_found", f"Nothing has changed in {' or '.join(paths)}")
    if as_json:
        say_json(changes)
        return
    say_lines(
        map(diffs.file_line, changes.files) if stat else diffs.whole(client, view.id, changes)
    )
    lines = [diffs.total(changes)]
    if "accept" in view.actions and changes.files and changes.target and not paths:
        merge = f"wakeful accept {view.id} --merge --reviewed {changes.tree}"
        lines += [paint(f"To merge exactly this into {changes.target}:", "dim"), join("  ", merge)]
    remark(join(*lines, between="\n"))
