import contextlib
import os
import re
import signal
import subprocess

import psutil
import pytest


@pytest.fixture
def user(servers):
    """Someone with a home of their own, which the demo must leave alone, and leave nothing in."""
    user = servers("this is no config")
    scratch = user.folder / "tmp"
    scratch.mkdir()
    user.env |= {"TMPDIR": str(scratch), "WAKEFUL_DATABASE_URL": "postgres:not-to-be-used"}
    yield user
    left = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(scratch) or any(
                str(scratch) in word for word in process.cmdline()
            ):
                left.append(process.cmdline())
                process.kill()
    assert left == []
    assert list(scratch.iterdir()) == []
    assert [path.name for path in user.home.iterdir()] == ["config.toml"]


def test_off_a_terminal_it_plays_itself_through_a_kill(user):
    done = user.cli("demo")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(set(re.findall(r"The agent, process (\d+), is still running", done.stdout))) == 1
    assert re.search(r"kill -9.*taken over.*Approved.*exported.*Completed", done.stdout, re.S)


def test_on_a_terminal_the_printed_command_kills_a_server_that_comes_back(user, terminal):
    screen = terminal(user, "demo")
    os.kill(int(re.search(r"kill -9 (\d+)", screen.shows("Choose one"))[1]), signal.SIGKILL)
    screen.shows("Server restarted · Task still running")
    screen.choose("1")
    screen.shows("Approve?")
    screen.choose("y")
    screen.shows("Ready for review")
    screen.enter("/accept")
    assert "started once" in screen.shows("Press Enter")
    screen.enter("")
    assert screen.exit_status() == 0


def test_a_demo_that_is_ended_with_its_server_dead_leaves_nothing(user):
    line = [*user.command, "demo", "--no-auto"]
    with subprocess.Popen(line, env=user.env, stdout=subprocess.PIPE, text=True) as demo:

        def read_until(wanted):
            return next(line for line in demo.stdout if wanted in line)

        server = int(read_until("kill -9").split()[-1])
        read_until("Choose which incident")
        os.kill(server, signal.SIGKILL)
        read_until("is dead")
        demo.terminate()
    assert demo.returncode == 128 + signal.SIGTERM
