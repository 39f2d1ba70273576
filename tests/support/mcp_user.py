"""Calls the tools that the scripted agent was given, with the official MCP client.

    mcp_user.py LOG_DIR CALLS_FILE RESULTS_FILE

A call is [tool, arguments] or [tool, arguments, seconds to wait]. The arguments "LAST" stand for
the previous result, and the tool "WAIT" waits for the named file.
"""

import asyncio
import json
import sys
from pathlib import Path

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def call(session, results, tool, arguments, seconds=None):
    if tool == "WAIT":
        Path(f"{arguments}.waiting").touch()
        while not Path(arguments).exists():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return "waited"
    try:
        async with asyncio.timeout(seconds):
            given = json.loads(results[-1]) if arguments == "LAST" else arguments
            result = await session.call_tool(tool, given)
    except TimeoutError:
        return "gave up"
    return ("error: " if result.is_error else "") + result.content[0].text


async def main(logs, calls, results_file):
    (server,) = json.loads((logs / "mcp-servers.json").read_text())
    command = StdioServerParameters(command=server["command"], args=server["args"])
    async with stdio_client(command) as streams, ClientSession(*streams) as session:
        await session.initialize()
        results = [[tool.name for tool in (await session.list_tools()).tools]]
        for planned in json.loads(calls.read_text()):
            results.append(await call(session, results, *planned))
    results_file.write_text(json.dumps(results))


if __name__ == "__main__":
    asyncio.run(main(*map(Path, sys.argv[1:])))
