"""The far end of a session, as a process on this machine."""

import asyncio
import contextlib
import sys

import pytest

from wakeful.keeper import frames
from wakeful.supervisor.runners.base import keeper_spec
from wakeful.supervisor.runners.session import Session, far_command


@contextlib.asynccontextmanager
async def session(root, verb, patience=10, **opening):
    with contextlib.closing(
        await Session.open(far_command(sys.executable, verb, str(root)), patience)
    ) as opened:
        opened.begin(task="task", **opening)
        yield opened


def attach(root, host=None):
    return session(root, "attach", run="task-1", offset=0, host=host, outside=None)


async def kinds(link):
    received = bytearray()
    while True:
        received += await link.read()
        for kind, _, _ in frames.take(received):
            yield kind


def test_a_run_is_not_said_to_be_unstarted_while_a_start_could_still_arrive(tmp_path):
    async def scenario():
        async with session(tmp_path, "serve") as launcher:
            await launcher.call("look", returns=dict)
            async with attach(tmp_path) as link:
                heard = kinds(link)
                assert await anext(heard) == frames.PING
                spec = keeper_spec(("true",), "/", {}, {"line_limit": 0}).decode()
                await launcher.call("start", run="task-1", spec=spec, program=None)
                launcher.close()
                while (kind := await anext(heard)) == frames.PING:
                    pass
                assert kind in (frames.HELLO, frames.JOURNAL)

    asyncio.run(scenario())


def test_a_session_whose_server_falls_silent_ends_and_frees_its_task(tmp_path):
    async def scenario():
        async with session(tmp_path, "serve", patience=0.2) as silent:
            await silent.call("look", returns=dict)
            async with attach(tmp_path) as link:
                assert await anext(k async for k in kinds(link) if k != frames.PING) == frames.GONE

    asyncio.run(scenario())


def test_another_machine_cannot_say_that_a_run_is_gone(tmp_path):
    async def scenario():
        async with attach(tmp_path, host="elsewhere") as link:
            async for kind in kinds(link):
                assert kind == frames.PING

    with pytest.raises(ConnectionError, match="The run was started on elsewhere"):
        asyncio.run(scenario())
