"""The server itself, and the agents that it can start."""

from wakeful import __version__
from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import route
from wakeful.core.shapes import AgentInfo, Page, ServerInfo
from wakeful.supervisor import agents, environments, runners


def describe(call: Call) -> ServerInfo:
    supervisor = call.supervisor
    config = supervisor.config.last_good
    return ServerInfo(
        version=__version__,
        identity=supervisor.identity,
        started_at=supervisor.started_at,
        url=supervisor.url,
        public_url=config.public_url,
        database=supervisor.database.kind,
        runners=runners.names(config),
        caller=call.by,
        scopes=call.caller.scopes,
    )


@route("GET", "/server", None)
async def get_server(call: Call) -> Json[ServerInfo]:
    """Which server this is, and who it takes the caller to be."""
    return reply(describe(call))


@route("POST", "/server/stop", "admin", status=202)
async def stop_server(call: Call) -> Json[ServerInfo]:
    """End the server. Agents go on working."""
    call.app.stop.set()
    return reply(describe(call))


def _agents(call: Call) -> list[AgentInfo]:
    config = call.supervisor.current_config()
    return agents.describe(config, environments.base(None), call.supervisor.home)


@route("GET", "/agents", "read")
async def list_agents(call: Call) -> Json[Page[AgentInfo]]:
    """The built-in and configured agents, as found on the server's own PATH."""
    return reply(Page(_agents(call)))


@route("POST", "/agents/{name}/allow-download", "decide")
async def allow_download(call: Call, name: str) -> Json[AgentInfo]:
    """Agree that npx may fetch the tested version of a built-in agent."""
    profile = agents.named(call.supervisor.current_config(), name)
    agents.allow_download(call.supervisor.home, profile)
    info = next(agent for agent in _agents(call) if agent.name == name)
    return await call.act(lambda _: info)
