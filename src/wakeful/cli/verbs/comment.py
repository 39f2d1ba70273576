import click

from wakeful.cli.draw.diffs import numbered
from wakeful.cli.draw.values import counted
from wakeful.cli.output import say, say_json
from wakeful.cli.params import json_option, task_argument
from wakeful.client import Client, Problem
from wakeful.core.changes import Comment
from wakeful.core.shapes import Queued


@click.command()
@task_argument
@click.argument("words", nargs=-1, required=True, metavar="PATH:LINE TEXT [PATH:LINE TEXT]...")
@json_option
def command(task: str, words: tuple[str, ...], as_json: bool) -> None:
    """They reach it as one message, each with its line quoted. LINE is the number that
    `wakeful diff` shows; for a removed line, put a minus before it.

    \b
    wakeful comment k3x9 src/app.py:41 "Handle None" src/app.py:-12 "Keep this"
    """
    if len(words) % 2:
        raise click.UsageError("Give each PATH:LINE one TEXT, in quotes.")
    comments = [_comment(place, text) for place, text in zip(words[::2], words[1::2], strict=True)]
    client = Client()
    changes = client.changes(task)
    paths = {comment.path for comment in comments}
    if unchanged := paths - {file.path for file in changes.files}:
        raise Problem("not_found", f"{min(unchanged)} is not among the changed files")
    patches = {each.path: each.patch for each in client.patches(task, changes.tree, paths)}
    for comment in comments:
        for old, new, line in numbered(patches.get(comment.path, "")):
            if (old if comment.side == "old" else new) == comment.line:
                comment.code = line[1:]
    message = client.comment(task, comments)
    if as_json:
        say_json(Queued(message))
    else:
        say(f"Sent {counted(len(comments), 'comment')}.")


def _comment(place: str, text: str) -> Comment:
    path, _, line = place.rpartition(":")
    if not path or not line.removeprefix("-").isdecimal() or not int(line):
        raise click.UsageError(f"{place!r} is not PATH:LINE.")
    return Comment(path.removeprefix("./"), abs(int(line)), text, "old" if int(line) < 0 else "new")
