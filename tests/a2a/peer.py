"""A remote agent built with the official SDK, behind a network that a test can spoil."""

import asyncio
import json
import socket
import threading
from collections import Counter

import uvicorn
from a2a import helpers, types
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response


def words(update, text):
    return update.new_agent_message([types.Part(text=text)])


async def echo(update, text):
    await update.complete(words(update, f"You said {text}"))


class Peer(AgentExecutor):
    """`behave(updater, text)` is the agent. `faults` maps a JSON-RPC method to what befalls its
    next requests: "refuse", "hang", "lose" (it is handled, but no reply comes) or "cut" (its
    stream ends cleanly after one event)."""

    def __init__(self):
        self.behave = echo
        self.plain_reply = None
        self.faults = {}
        self.heard, self.canceled, self.headers = [], [], []
        self.calls = Counter()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.card = types.AgentCard(
            name="Peer",
            description="An agent for tests",
            version="1",
            capabilities=types.AgentCapabilities(streaming=True),
            supported_interfaces=[
                types.AgentInterface(
                    url=f"{self.url}/rpc", protocol_binding="JSONRPC", protocol_version="1.0"
                )
            ],
        )
        self.store = InMemoryTaskStore()
        handler = DefaultRequestHandler(self, self.store, self.card)
        self._routes = Starlette(
            routes=[
                *create_agent_card_routes(self.card),
                *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
                *create_rest_routes(handler, path_prefix="/rest"),
            ]
        )
        config = uvicorn.Config(
            self._serve, interface="asgi3", lifespan="off", log_config=None, ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()

    async def until(self, condition):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def execute(self, context, event_queue):
        self.heard.append(context.message)
        if self.plain_reply:
            await event_queue.enqueue_event(helpers.new_text_message(self.plain_reply))
            return
        if context.current_task is None:
            await event_queue.enqueue_event(helpers.new_task_from_user_message(context.message))
        update = TaskUpdater(event_queue, context.task_id, context.context_id)
        await update.start_work()
        await self.behave(update, context.get_user_input())

    async def cancel(self, context, event_queue):
        self.canceled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def _serve(self, scope, receive, send):
        request = Request(scope, receive)
        body = await request.body()
        method = json.loads(body)["method"] if scope["path"] == "/rpc" else scope["path"]
        self.headers.append(request.headers)
        self.calls[method] += 1
        fault = next(self.faults.get(method, iter(())), None)
        unread = [{"type": "http.request", "body": body}]
        cut = asyncio.Event()

        async def again():
            if unread:
                return unread.pop()
            if fault == "cut":
                await cut.wait()
                return {"type": "http.disconnect"}
            return await receive()

        async def spoiled(message):
            if fault == "lose" or cut.is_set():
                return
            if fault == "cut" and message.get("body"):
                message = message | {"more_body": False}
                cut.set()
            await send(message)

        if fault == "hang":
            await receive()
        elif fault != "refuse":
            await self._routes(scope, again, spoiled)
        if fault in ("refuse", "lose"):
            await Response(status_code=503 if fault == "refuse" else 504)(scope, receive, send)
