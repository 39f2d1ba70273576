"""The command off a terminal."""

import json


def said(server, *arguments, **options):
    """The output of a command that must succeed."""
    done = server.cli(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def record(server, *arguments, **options):
    return json.loads(said(server, *arguments, "--json", **options))


def refused(server, *arguments, status=1, **options):
    """The message of a command that must fail."""
    done = server.cli(*arguments, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr
