"""One-use links that sign a browser in."""

import os
import sys

from wakeful.client import Client


def sign_in_link(client: Client, address: str, task: str | None = None) -> str:
    page = f"/tasks/{client.task(task).id}" if task else "/"
    return address.rstrip("/") + page + client.pair().path.removeprefix("/")


def own_address(client: Client) -> str:
    """Where a browser on this machine finds the server."""
    return client.url or client.server().url


def browse(link: str) -> bool:
    """Without a desktop, `webbrowser` would take the terminal over with a text browser."""
    ways = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME")
    if sys.platform != "darwin" and not any(map(os.environ.get, ways)):
        return False
    import webbrowser

    return webbrowser.open(link)
