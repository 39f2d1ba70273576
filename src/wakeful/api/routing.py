"""Typed routes. A handler's signature is all that parsing and the OpenAPI document need.

After `call`, its parameters are the path's, then `query` or `body`, each a struct.
"""

import asyncio
import gzip
import inspect
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Send
from starlette.types import Scope as Context

from wakeful.api.access import UNIX, Caller, check_site
from wakeful.api.call import App, Call, Json
from wakeful.core import limits
from wakeful.core.events import encoder
from wakeful.core.problems import Problem
from wakeful.core.shapes import Body, Scope
from wakeful.supervisor import telemetry

H = TypeVar("H", bound=Callable[..., Awaitable[Any]])
log = logging.getLogger(__name__)

PREFIX = "/api/v1"
PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_PACKED_FROM = 1 << 17  # Bytes. Below this, packing costs a nearby client more than it saves.
ROUTES: list["Route"] = []


class Route:
    def __init__(
        self,
        handler: Callable[..., Awaitable[Any]],
        method: str,
        path: str,
        scope: Scope | None,
        status: int = 200,
        own: bool = False,
        public: bool = False,
        media: str | None = None,
        claim: bool = False,
        root: bool = False,
    ) -> None:
        self.handler, self.method, self.scope, self.status = handler, method, scope, status
        self.path = path if root else PREFIX + path
        self.own = own
        """An agent's process may call it, for its own task."""
        self.public = public
        self.media = media
        """The type of a reply that is not JSON."""
        self.claim = claim
        """It does nothing before its transaction, so a repeat need not be looked for earlier."""
        self.types = inspect.get_annotations(handler)
        self._decode = msgspec.json.Decoder(self.types.get("body", Body)).decode

    async def __call__(self, context: Context, receive: Receive, send: Send) -> None:
        began = time.time_ns()
        try:
            response = await self._respond(Request(context, receive))
        except Problem as problem:
            response = problem_response(problem)
        except ClientDisconnect:
            return
        except Exception:
            log.exception("request_failed", extra={"route": self.path})
            detail = "wakeful has a fault; its log has the details"
            response = problem_response(Problem("internal_error", detail))
        telemetry.request_served(context, self.path, response.status_code, began)
        await response(context, receive, send)

    async def _respond(self, request: Request) -> Response:
        app: App = request.app.state.app
        call = Call(app, request, self._caller(app, request))
        arguments = dict(request.path_params)
        if "query" in self.types:
            arguments["query"] = _query(request, self.types["query"])
        result = None
        if self.method == "POST":
            body = self._body(await _read_body(request))
            arguments |= {"body": body} if "body" in self.types else {}
            call.note_body(body)
            result = None if self.claim else await call.earlier_reply()
        result = result or await self.handler(call, **arguments)
        if isinstance(result, Json):
            body, headers = result.body, PRIVATE
            if len(body) > _PACKED_FROM and "gzip" in request.headers.get("accept-encoding", ""):
                body = await asyncio.to_thread(gzip.compress, body, 1)
                headers = headers | {"content-encoding": "gzip"}
            return Response(body, self.status, headers, "application/json")
        return result  # type: ignore[no-any-return]

    def _caller(self, app: App, request: Request) -> Caller:
        peer = guard(request)
        try:
            caller = app.access.caller(peer, request.headers)
        except Problem:
            if not self.public:
                raise
            return Caller("anyone", ())
        if self.scope and not (self.own and caller.task):
            caller.need(self.scope)
        return caller

    def _body(self, raw: bytes) -> Any:
        try:
            return self._decode(raw.removeprefix(b"\xef\xbb\xbf") or b"{}")
        except msgspec.ValidationError as error:
            detail = _plain(error)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            detail = f"The body is not valid JSON in UTF-8: {error}"
        raise Problem("invalid_response" if self.claim else "invalid_request", detail)


def route(method: str, path: str, scope: Scope | None, **options: Any) -> Callable[[H], H]:
    def add(handler: H) -> H:
        ROUTES.append(Route(handler, method, path, scope, **options))
        return handler

    return add


def guard(request: Request) -> str:
    """Check where a request comes from, and return the peer's name."""
    peer: str = (request.scope.get("client") or ("",))[0]
    if not peer.startswith(UNIX):
        check_site(request.headers, request.app.state.app.supervisor.config.last_good)
    return peer


def problem_response(problem: Problem) -> Response:
    headers = dict(PRIVATE)
    if problem.code == "unauthorized":
        headers["www-authenticate"] = "Bearer"
    elif problem.code == "temporarily_unavailable":
        headers["retry-after"] = "1"
    body = encoder.encode(problem.document())
    return Response(body, problem.status, headers, "application/problem+json")


def attachment(content: bytes, name: str, media_type: str) -> Response:
    """A file that no browser will run on this origin, whatever it holds."""
    headers = PRIVATE | {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "content-security-policy": "sandbox; default-src 'none'",
    }
    return Response(content, headers=headers, media_type=media_type)


async def _read_body(request: Request) -> bytes:
    size, parts = int(request.headers.get("content-length", 0)), []
    if size <= limits.BODY_BYTES:
        size = 0
        async for part in request.stream():
            parts.append(part)
            if (size := size + len(part)) > limits.BODY_BYTES:
                break
    if size > limits.BODY_BYTES:
        raise Problem("too_large", f"A request's body can have {limits.BODY_BYTES >> 20} MiB")
    return b"".join(parts)


def _query(request: Request, shape: type[msgspec.Struct]) -> Any:
    """A field whose default is a tuple can be given more than once."""
    defaults = dict(
        zip(shape.__struct_fields__[::-1], shape.__struct_defaults__[::-1], strict=False)
    )
    given = request.query_params
    values = {
        name: given.getlist(name) if defaults.get(name) == () else given[name]
        for name in given
        if given[name]
    }
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        raise Problem("invalid_request", _plain(error)) from None


def _plain(error: msgspec.ValidationError) -> str:
    return str(error).replace("$.", "")[:500]
