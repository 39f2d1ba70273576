import contextlib

import psutil
import pytest

from tests.cli.terminal import Terminal


@pytest.fixture
def terminal():
    """Runs `wakeful ARGUMENTS` for a server's home, on a terminal."""
    opened = []

    def run(server, *arguments, **options):
        opened.append(Terminal(server, arguments, **options))
        return opened[-1]

    yield run
    for each in opened:
        each.close()


@pytest.fixture
def unstarted(servers):
    """A home whose server the command itself starts. Any such server is ended afterwards."""
    server = servers("port = 0")
    yield server
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            ours = process.environ().get("WAKEFUL_HOME") == str(server.home)
            if ours and "serve" in process.cmdline():
                process.kill()
