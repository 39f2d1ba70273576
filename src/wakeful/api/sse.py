"""Server-sent events."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wakeful.api.hub import Watcher
from wakeful.core.problems import Problem

PING = b": ping\n\n"
_PING_SECONDS = 10
_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    # Without these two, a proxy holds sparse events back to buffer or to compress them.
    (b"cache-control", b"no-store, no-transform"),
    (b"x-accel-buffering", b"no"),
]


class EventStream(Response):
    status_code = 200

    def __init__(self, messages: AsyncGenerator[bytes, None], allowed: Callable[[], bool]) -> None:
        self._messages = messages
        self._allowed = allowed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
        async with contextlib.aclosing(self._messages):
            both = [asyncio.create_task(work) for work in (self._send(send), _gone(receive))]
            try:
                done, _ = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for running in both:
                    running.cancel()
                await asyncio.wait(both)
        done.pop().result()
        await send({"type": "http.response.body"})

    async def _send(self, send: Send) -> None:
        with contextlib.suppress(Problem):  # The record is out of reach; the client comes back.
            async for message in self._messages:
                if not self._allowed():
                    break
                await send({"type": "http.response.body", "body": message, "more_body": True})


async def _gone(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def has_news(watcher: Watcher) -> bool:
    """Wait for news; False when it is time for a ping instead."""
    try:
        async with asyncio.timeout(_PING_SECONDS):
            await watcher.news.wait()
    except TimeoutError:
        return False
    watcher.news.clear()
    return True
