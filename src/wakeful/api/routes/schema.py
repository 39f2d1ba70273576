"""The API's description of itself."""

from typing import Any

from wakeful.api.call import Call, Json, reply
from wakeful.api.routing import route


@route("GET", "/openapi.json", None)
async def get_openapi(call: Call) -> Json[dict[str, Any]]:
    """This document."""
    from wakeful.api.openapi import document

    return reply(document())
