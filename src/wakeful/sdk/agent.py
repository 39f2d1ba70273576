"""The agent's process."""

import asyncio
import io
import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from wakeful.sdk.journal import Journal
from wakeful.sdk.task import Handler

_RUN_BY_HAND = """\
This is an agent, which wakeful starts. Add it to wakeful's config.toml:

    [agents.mine]
    command = {command}

Then: wakeful run -a mine "your prompt"\
"""


def serve(handler: Handler) -> None:
    """Call `handler(task, prompt)` for each prompt, until wakeful ends the process."""
    if sys.stdin.isatty():
        words = [os.path.abspath(w) if w == sys.argv[0] else w for w in sys.orig_argv[1:]]
        sys.exit(_RUN_BY_HAND.format(command=json.dumps([sys.executable, *words])))
    pipes = _take_pipes()

    # Imported late: it takes most of a second, which a unit test need not spend.
    from wakeful.sdk.acp_agent import run

    state = os.environ.get("WAKEFUL_STATE")
    with closing(Journal(Path(state) if state else None)) as journal:
        asyncio.run(run(handler, journal, *pipes, durable=bool(state)))


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keep them for the protocol alone, out of reach of print(), input() and child processes."""
    pipes = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    return pipes
