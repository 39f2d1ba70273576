"""Trying the services that notifications go to."""

from wakeful.api.call import Call, Json
from wakeful.api.routing import route
from wakeful.core.reports import Sent
from wakeful.core.shapes import Page
from wakeful.supervisor import notifications


@route("POST", "/notifications/test", "run")
async def test_notifications(call: Call) -> Json[Page[Sent]]:
    """Send a test to each service in the config, and say how each went."""
    results = Page(await notifications.test(call.supervisor))
    call.more_time()
    return await call.act(lambda _: results)  # Stored, so that a repeat sends nothing.
