"""An agent's process, driven by the official ACP client."""

import asyncio
import os
import pty
import subprocess
import sys
from pathlib import Path

import acp
import pytest
from acp.schema import TextContentBlock

AGENT = str(Path(__file__).with_name("agent.py"))
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


class Listener:
    def __init__(self):
        self.text = ""
        self.stepped = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            self.text += update.content.text
        else:
            self.stepped.set()


async def converse(folder):
    listener = Listener()
    env = {"WAKEFUL_STATE": str(folder / "new/state")}
    async with acp.spawn_agent_process(listener, sys.executable, AGENT, env=env) as (agent, child):
        await agent.initialize(protocol_version=1)
        session = (await agent.new_session(cwd=str(folder))).session_id

        async def prompt(text, **meta):
            listener.text = ""
            blocks = [TextContentBlock(type="text", text=text)]
            reply = await agent.prompt(session_id=session, prompt=blocks, **meta)
            return reply.stop_reason, listener.text

        assert await prompt("noise") == ("end_turn", "stdin gave ''\n\nlone \udc80 surrogate")
        assert await prompt("trace", traceparent=f"00-{TRACE}-00f067aa0ba902b7-01") == (
            "end_turn",
            TRACE,
        )
        with pytest.raises(acp.RequestError, match="LookupError: no such thing"):
            await prompt("crash")

        listener.stepped.clear()
        turn = asyncio.create_task(prompt("forever"))
        await listener.stepped.wait()
        await agent.cancel(session_id=session)
        assert await turn == ("cancelled", "stopping=True")

        listener.stepped.clear()
        turn = asyncio.create_task(prompt("forever"))
        await listener.stepped.wait()
        child.stdin.close()
        assert await child.wait() == 0
        await asyncio.gather(turn, return_exceptions=True)


def test_it_outlasts_stray_output_errors_and_stops_and_ends_with_its_input(tmp_path):
    asyncio.run(converse(tmp_path))


def test_run_by_hand_it_says_how_to_use_it():
    ours, theirs = pty.openpty()
    done = subprocess.run([sys.executable, AGENT], stdin=theirs, capture_output=True, text=True)
    os.close(ours), os.close(theirs)
    assert done.returncode == 1
    assert f'command = ["{sys.executable}", "{AGENT}"]' in done.stderr
