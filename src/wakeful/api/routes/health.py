"""Whether the server lives."""

from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import route
from wakeful.core.reports import Health


@route("GET", "/healthz", None, public=True, root=True)
async def healthz(call: Call) -> Json[Health]:
    """The process lives."""
    return reply(Health(ok=True))
