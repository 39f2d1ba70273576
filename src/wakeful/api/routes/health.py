"""Whether the server lives, whether it is ready, and what is wrong with it."""

from typing import cast

from starlette.responses import Response

from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import PRIVATE, route
from wakeful.core.reports import Health
from wakeful.supervisor import doctor, health


@route("GET", "/healthz", None, public=True, root=True)
async def healthz(call: Call) -> Json[Health]:
    """The process lives."""
    return reply(Health(ok=True))


@route("GET", "/readyz", None, public=True, root=True)
async def readyz(call: Call) -> Json[Health]:
    """The database, the disk and all that the config names are in order.

    If not, the same document comes with 503. Its `checks` are empty without the scope `read`.
    """
    checks = await health.readiness(call.supervisor)
    ready = all(check.ok for check in checks)
    body = reply(Health(ready, checks if "read" in call.caller.scopes else [])).body
    response = Response(body, 200 if ready else 503, PRIVATE, "application/json")
    return cast(Json[Health], response)  # Its type is for the OpenAPI document.


@route("GET", "/doctor", "admin")
async def run_doctor(call: Call) -> Json[Health]:
    """Readiness, and slower checks, such as that every task's events replay to its state."""
    checks = await doctor.examine(call.supervisor)
    return reply(Health(all(check.ok for check in checks), checks))
