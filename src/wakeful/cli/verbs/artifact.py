import re
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

import click

from wakeful.cli.draw import tasks
from wakeful.cli.output import interactive, paint, remark, say, say_json, say_lines
from wakeful.cli.params import decoded, force_option, json_option, save, task_argument
from wakeful.client import Client, Problem
from wakeful.core.artifacts import Artifact
from wakeful.core.shapes import Page

name_argument = click.argument("name", required=False)
version_option = click.option(
    "--version", type=click.IntRange(1), metavar="N", help="An earlier or newer version."
)


@click.group()
def command() -> None:
    """NAME can be left out where a task has just one."""


@command.command("list")
@task_argument
@json_option
def list_them(task: str, as_json: bool) -> None:
    """List a task's artifacts."""
    view = Client().task(task)
    if as_json:
        say_json(Page(list(view.artifacts)))
    elif view.artifacts:
        say_lines(tasks.artifacts(view))
    else:
        remark("This task has no artifacts.")


@command.command()
@task_argument
@name_argument
@version_option
def show(task: str, name: str | None, version: int | None) -> None:
    """Print a text, with control characters spelled out."""
    artifact, data = _fetch(Client(), task, name, version)
    text = decoded(data, f"Use `wakeful artifact download`: {artifact.name}")
    say(text.replace("\r\n", "\n").removesuffix("\n"))


@command.command()
@task_argument
@name_argument
@version_option
@click.option(
    "-o", "--output", type=click.Path(), help="A file, or - for a pipe.  [default: its name]"
)
@force_option
def download(
    task: str, name: str | None, version: int | None, output: str | None, force: bool
) -> None:
    """Save the exact bytes."""
    artifact, data = _fetch(Client(), task, name, version)
    if output != "-":
        # The agent chose the name, so it must not lead elsewhere, or make a `.bashrc`.
        save(Path(output or Path(artifact.name).name.lstrip(".-") or "artifact"), data, force)
    elif sys.stdout.isatty():
        raise click.UsageError("Raw bytes are not for a terminal; use `wakeful artifact show`.")
    else:
        sys.stdout.buffer.write(data)


@command.command()
@task_argument
@name_argument
@click.option(
    "--from", "source", type=click.File("rb"), help="Take the new text from a file, or -."
)
def edit(task: str, name: str | None, source: BinaryIO | None) -> None:
    """Edit a text in $EDITOR, and save it as your own version."""
    if source is None and not interactive():
        raise click.UsageError("Off a terminal, give the new text with --from.")
    client = Client()
    artifact, before = _fetch(client, task, name, None)
    if source:
        _save_edit(client, task, artifact, before, source.read())
        return
    decoded(before, artifact.name)
    suffix = re.search(r"\.\w{1,10}$|$", artifact.name, re.ASCII)
    handle, draft = tempfile.mkstemp(suffix[0] if suffix else "", "wakeful-")
    with open(handle, "wb") as file:
        file.write(before)
    try:
        click.edit(filename=draft)
        _save_edit(client, task, artifact, before, Path(draft).read_bytes())
    except (Problem, click.ClickException, KeyboardInterrupt):
        remark(f"Your edit is kept in {draft}; save it later with --from.")
        raise
    Path(draft).unlink()


def _save_edit(client: Client, task: str, artifact: Artifact, before: bytes, after: bytes) -> None:
    if after == before:
        remark("Nothing was changed.")
        return
    view = client.edit_artifact(task, artifact.name, decoded(after, "The new text"))
    saved = next(each for each in view.artifacts if each.name == artifact.name)
    say(f"Saved {saved.name}, version {saved.current.number}.")


def _fetch(
    client: Client, task: str, name: str | None, version: int | None
) -> tuple[Artifact, bytes]:
    artifacts = client.artifacts(task)
    fitting = [artifact for artifact in artifacts if name in (None, artifact.name)]
    if len(fitting) != 1:
        names = ", ".join(artifact.name for artifact in artifacts)
        raise Problem(
            "not_found", f"Name one of: {names}" if names else "This task has no artifacts"
        )
    artifact = fitting[0]
    if version is None and artifact.label == "Draft":
        remark(paint("This is a draft.", "warning"))
    if version is None and artifact.newer:
        remark(paint(f"{artifact.notice}: --version {artifact.newer.number}", "warning"))
    return artifact, client.artifact(
        task, artifact.name, version=version or artifact.current.number
    )
