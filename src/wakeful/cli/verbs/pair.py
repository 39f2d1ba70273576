import io
import ipaddress
from urllib.parse import urlsplit

import click
import segno

from wakeful.cli import daemon, links
from wakeful.cli.output import Styled, columns, hang, remark, say

UNREACHABLE = (
    "This address leads to the server only from this machine. For another device, "
    "put a tunnel or an HTTPS proxy in front of the server, and set public_url in config.toml."
)


@click.command()
@click.option("--url", help="Where the device reaches the server.  [default: public_url]")
def command(url: str | None) -> None:
    """The link works once, for five minutes. `wakeful token revoke` signs the device out."""
    client = daemon.connected()
    address = url or client.server().public_url or links.own_address(client)
    link = links.sign_in_link(client, address)
    code = segno.make(link, error="l", micro=False)
    room = columns()
    if room and room >= code.symbol_size(border=2)[0]:
        drawing = io.StringIO()
        code.terminal(drawing, compact=True, border=2)
        # White on black whatever the theme, since some scanners cannot read an inverted code.
        for row in drawing.getvalue().splitlines():
            say(Styled(click.style(row, fg="bright_white", bg="black")))
    say(link)
    if _loopback(urlsplit(address).hostname or ""):
        for line in hang("", UNREACHABLE, "warning"):
            remark(line)


def _loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
