"""`wakeful mcp`, through the official client."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.support.server import script
from wakeful.mcp.server import connect

SDK_AGENT = Path(__file__).parents[1] / "sdk/agent.py"


class Refused(Exception):
    pass


@asynccontextmanager
async def assistant(server, **env):
    program, *arguments = server.command
    launch = StdioServerParameters(command=program, args=[*arguments, "mcp"], env=server.env | env)
    async with Client(launch) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            if result.is_error:
                raise Refused(result.content[0].text)
            return result.structured_content

        call.tools = (await client.list_tools()).tools
        yield call


def test_an_assistant_runs_tasks_and_can_decide_nothing(server):
    async def session():
        async with assistant(server) as call:
            assert {tool.name: tool.annotations.read_only_hint for tool in call.tools} == {
                **dict.fromkeys(("list_agents", "list_tasks", "read_task", "read_artifact"), True),
                **dict.fromkeys(("start_task", "send_message", "cancel_task"), False),
            }
            assert "scripted" in [agent["name"] for agent in (await call("list_agents"))["agents"]]

            new = {"prompt": script({"say": "Hello"}), "cwd": str(server.work), "agent": "scripted"}
            new |= {"budget_usd": 0.1, "idempotency_key": "once"}
            task = (await call("start_task", **new))["id"]
            assert (await call("start_task", **new))["id"] == task
            read = await call("read_task", task=task[:4], wait_seconds=30)
            assert (read["state"], read["result"], read["budget"]) == ("review", "Hello", 0.1)

            gate, release = server.gate()
            await call("send_message", task=task, text=script(gate, {"permission": "make deploy"}))
            assert (await call("read_task", task=task, wait_seconds=0.1))["state"] == "working"
            release()
            [waiting] = (await call("read_task", task=task, wait_seconds=30))["waits_for_the_user"]
            assert (waiting["kind"], waiting["details"][0]) == ("approval", "Command: make deploy")
            await call("send_message", task=task, text="I approve")
            assert server.request(task)["id"] == waiting["id"]

            listed = await call("list_tasks", state="needs_input")
            assert [found["id"] for found in listed["tasks"]] == [task]
            await call("cancel_task", task=task)
            assert (await call("read_task", task=task, wait_seconds=30))["state"] == "canceled"

            with pytest.raises(Refused, match="not_found"):
                await call("read_task", task="zzzzzzzz")
            with pytest.raises(Refused, match="unknown_agent"):
                await call("start_task", prompt="Hi", cwd=str(server.work), agent="nobody")
            with pytest.raises(Refused, match="absolute"):
                await call("start_task", prompt="Hi", cwd="here", agent="scripted")

    asyncio.run(session())


def test_it_reads_a_remote_servers_artifacts_in_parts_and_outlasts_its_restart(servers):
    server = servers(f"[agents.mine]\ncommand = {json.dumps([sys.executable, str(SDK_AGENT)])}")
    task = server.start().run(agent="mine", prompt="money")
    server.wait(task, "review")

    async def session():
        async with assistant(server, WAKEFUL_URL=server.url, WAKEFUL_TOKEN=server.token) as call:
            with pytest.raises(Refused, match="not text"):
                await call("read_artifact", task=task, name="dot.png")
            server.post(f"/tasks/{task}/artifacts/dot.png", text="é" * 20_001)
            server.kill()
            with pytest.raises(Refused, match="temporarily_unavailable"):
                await call("list_tasks")
            server.start()
            first = await call("read_artifact", task=task, name="dot.png")
            rest = await call("read_artifact", task=task, name="dot.png", offset=20_000)
            assert (first["next_offset"], rest) == (20_000, {"text": "é", "next_offset": None})

    asyncio.run(session())


def test_its_client_has_only_the_scopes_read_and_run(server, monkeypatch):
    monkeypatch.delenv("WAKEFUL_URL", raising=False)
    monkeypatch.setenv("WAKEFUL_HOME", str(server.home))
    assert connect().server().scopes == ("read", "run")
