import os
import sys
from decimal import Decimal
from typing import Any

import click

from wakeful.cli import daemon
from wakeful.cli.live.follow import follow
from wakeful.cli.output import confirm, interactive, paint, remark, say, say_json
from wakeful.cli.params import AgentName, Duration, TaskId, Usd, json_option, text_of
from wakeful.client import Client, Problem
from wakeful.core import limits
from wakeful.core.shapes import NewTask
from wakeful.core.views import TaskView


class Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click drops the `--` that tells a command from a prompt.
        ctx.meta["after_dashes"] = args[args.index("--") + 1 :] if "--" in args else None
        return super().parse_args(ctx, args)


@click.command(cls=Run)
@click.argument("words", nargs=-1, metavar="PROMPT | -- COMMAND...")
@click.option("-a", "--agent", type=AgentName(), help="[default: the config's, or the only one]")
@click.option("-C", "--cwd", type=click.Path(readable=False), metavar="DIR", help="Work in DIR.")
@click.option("--title", help="[default: the start of the prompt]")
@click.option("--model", help="One of the agent's models.")
@click.option("--mode", help="One of the agent's modes.  [default: its asking mode]")
@click.option("--budget", type=Usd(), help="Stop and ask once this much is spent.")
@click.option("--timeout", type=Duration(), help="A limit on working time, such as 2h.")
@click.option(
    "--attempts",
    type=click.IntRange(1, limits.ATTEMPTS),
    metavar="N",
    help="How often to try, where that is safe.",
)
@click.option("--parent", type=TaskId(), help="Make it a sub-task of this one.")
@click.option("--on", "runner", metavar="RUNNER", help="Run it on one of the config's runners.")
@click.option("--in-place", is_flag=True, help="Work in the checkout itself, not in a worktree.")
@click.option("-d", "--detach", is_flag=True, help="Print the task's id and return.")
@click.option("-v", "--verbose", is_flag=True, help="Show thinking, whole outputs and diffs.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    /,
    words: tuple[str, ...],
    agent: str | None,
    cwd: str | None,
    budget: Decimal | None,
    detach: bool,
    verbose: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """On a terminal it follows the task and asks you inline; Ctrl-C detaches. Anywhere else it
    prints the task's id and returns. The prompt can also come from standard input.

    \b
    wakeful run -a claude "Fix the flaky test"
    wakeful run -- make release
    """
    after_dashes = ctx.meta["after_dashes"]
    plain = after_dashes is not None and agent is None
    if plain and (not words or list(words) != after_dashes):
        raise click.UsageError("Give either a prompt, or -- and then a command.")
    prompt = None if plain else text_of(words, "a prompt, or -- and then a command")

    client = daemon.connected()
    new = NewTask(
        # Another machine's folders are not ours to resolve.
        cwd=cwd if cwd and not client.home else os.path.abspath(cwd or "."),
        agent=agent,
        prompt=prompt,
        command=list(words) if plain else None,
        budget=budget,
        env=_environment() if client.home else None,
        **options,
    )
    task = _create(client, new)
    if as_json:
        say_json(task)
        return
    if interactive() and not detach:
        sys.exit(follow(client, task, 0, verbose))
    for caution in filter(None, [task.note, *(warning.text for warning in task.warnings)]):
        remark(paint("⚠ ", "warning"), caution)
    say(task.id)


def _environment() -> dict[str, str]:
    kept = {}
    for name, value in os.environ.items():
        try:
            (name + value).encode()
            kept[name] = value
        except UnicodeEncodeError:
            remark(paint("⚠ ", "warning"), f"The task will not see {name}, which is not UTF-8")
    return kept


def _create(client: Client, new: NewTask) -> TaskView:
    try:
        return client.create(new)
    except Problem as problem:
        agent, package = problem.extra.get("agent"), problem.extra.get("package")
        if problem.code != "agent_not_installed" or not (agent and package):
            raise
        if not interactive():
            detail = f"{problem.detail}: wakeful agents --allow-download {agent}"
            raise Problem(problem.code, detail) from None
    if not confirm(f"{agent} is not installed. Let npx download and run {package}?"):
        remark("Nothing was downloaded, and no task was started.")
        sys.exit(1)
    client.allow_download(agent)
    return client.create(new)
