import click

from wakeful.cli import daemon, links
from wakeful.cli.output import remark, say
from wakeful.cli.params import TaskId


@click.command()
@click.argument("task", type=TaskId(), required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the link instead.")
def command(task: str | None, only_print: bool) -> None:
    """The link works once, for five minutes. It starts the server if none is up."""
    client = daemon.connected()
    address = links.own_address(client)
    link = links.sign_in_link(client, address, task)
    if not only_print:
        if links.browse(link):
            say(f"Opened {address}")
            return
        remark("No browser was found. This link signs one in, once:")
    say(link)
