import shlex

import click

from wakeful.cli import daemon
from wakeful.cli.output import Cell, say, say_json, say_lines, table
from wakeful.cli.params import AgentName, json_option
from wakeful.core.shapes import AgentInfo, Page

_STATUSES: dict[str, Cell] = {
    "installed": ("installed", "ok"),
    "through_npx": ("through npx", "ok"),
    "downloadable": ("npx can fetch it", "neutral"),
    "missing": ("not found", "dim"),
}


@click.command()
@click.option(
    "--allow-download", "name", type=AgentName(), help="Let npx fetch this agent's tested version."
)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """It starts the server if none is up."""
    client = daemon.connected()
    if name:
        agent = client.allow_download(name)
        if as_json:
            say_json(agent)
        else:
            say(f"npx may now fetch and run {agent.package}")
        return
    agents = client.agents()
    if as_json:
        say_json(Page(agents))
        return
    headings = ["AGENT", "STATUS", "ASKING MODE", "REPORTS COST", "RUNS"]
    say_lines(table(headings, map(_row, agents), ["RUNS"], ["ASKING MODE", "REPORTS COST"]))


def _row(agent: AgentInfo) -> list[Cell]:
    fetched = agent.status in ("through_npx", "downloadable")
    return [
        agent.name + " (default)" * agent.default,
        _STATUSES[agent.status],
        agent.asking_mode or "–",
        {True: "yes", False: "no", None: "–"}[agent.reports_cost],
        (agent.package if fetched and agent.package else shlex.join(agent.command), "dim"),
    ]
