"""The ASGI application."""

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

import wakeful.api.routes  # noqa: F401
from wakeful.api.call import App
from wakeful.api.routing import ROUTES, problem_response
from wakeful.api.static import page_file
from wakeful.core.problems import Problem


def application(app: App) -> Starlette:
    in_order = sorted(ROUTES, key=lambda route: not route.claim)  # An agent waits on a claim.
    routes = [routing.Route(route.path, route, methods=[route.method]) for route in in_order]
    asgi = Starlette(routes=routes, exception_handlers={HTTPException: _unrouted})
    asgi.router.redirect_slashes = False
    asgi.state.app = app
    return asgi


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"][:200]
    if error.status_code == 405:
        response = problem_response(Problem("method_not_allowed", f"{path} takes no such method"))
        response.headers.update(error.headers or {})
        return response
    try:
        if request.method not in ("GET", "HEAD"):
            raise Problem("not_found", f"There is nothing at {path}")
        return page_file(request)
    except Problem as problem:
        return problem_response(problem)
