"""One method for each route of the API."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from wakeful.client import streams
from wakeful.client.streams import OnConnection, Removed, Watch, busy
from wakeful.client.transport import Transport
from wakeful.core import shapes
from wakeful.core.artifacts import Artifact
from wakeful.core.changes import Changes, Comment, Comments, Patch
from wakeful.core.problems import Problem
from wakeful.core.reports import Health, Prune, Pruned, Sent, Usage
from wakeful.core.requests import ApprovalRequest, Request, Response
from wakeful.core.shapes import Claim, IssuedToken, Page, Queued, TokenInfo
from wakeful.core.states import State
from wakeful.core.task import Message
from wakeful.core.views import TaskView
from wakeful.home import Home

if TYPE_CHECKING:
    from wakeful.core.events import Event
    from wakeful.core.summary import Summary

T = TypeVar("T")
_encoder = msgspec.json.Encoder(decimal_format="number")


class Client:
    """Talks to the server at `url`, else to that of `home`, else as the environment says.

    A call takes at most `timeout` seconds and raises `Problem` if it is refused. Any unique prefix
    serves as an id. `key` is an idempotency key; a call that is given none makes its own.
    With `scopes`, the server grants this client no more than those.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: Home | Path | str | None = None,
        timeout: float = 30,
        scopes: Iterable[shapes.Scope] | None = None,
    ) -> None:
        if url is None and home is None and (url := os.environ.get("WAKEFUL_URL") or None):
            token = token or os.environ.get("WAKEFUL_TOKEN")
        target = url or (home if isinstance(home, Home) else Home(home))
        self.url = url.rstrip("/") if url else None
        self.home = target if isinstance(target, Home) else None
        """Set where the server is reached through its home's socket."""
        self._transport = Transport(target, token, timeout, scopes)

    # Tasks

    def create(self, task: shapes.NewTask, *, key: str | None = None) -> TaskView:
        return self._post(_path("tasks"), TaskView, task, key)

    def task(self, task: str) -> TaskView:
        return self._get(_path("tasks", task), TaskView)

    def tasks(
        self,
        *,
        state: Iterable[State] = (),
        q: str | None = None,
        parent: str | None = None,
        archived: bool | Literal["any"] = False,
        interrupted: bool = False,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[TaskView]:
        """One page, newest first. `q` searches titles, prompts and agents' messages."""
        path = _path(
            "tasks",
            state=(state if isinstance(state, str) else ",".join(state)) or None,
            q=q,
            parent=parent,
            archived=archived or None,
            interrupted=interrupted or None,
            limit=limit,
            cursor=cursor,
        )
        return self._get(path, Page[TaskView])

    def all_tasks(self, **filters: Any) -> Iterator[TaskView]:
        """Every page of `tasks`."""
        return _every(lambda cursor: self.tasks(**filters, cursor=cursor))

    def summary(self, task: str) -> Summary:
        from wakeful.core.summary import Summary

        return self._get(_path("tasks", task, "summary"), Summary)

    def export(self, task: str, format: Literal["markdown", "json"] = "markdown") -> bytes:
        return self._transport.get(_path("tasks", task, "export", format=format), bytes)

    def send(self, task: str, text: str, *, key: str | None = None) -> Message:
        path = _path("tasks", task, "messages")
        return self._post(path, Queued, shapes.NewMessage(text), key).message

    def withdraw(self, task: str, message: str) -> TaskView:
        return self._post(_path("tasks", task, "messages", message, "withdraw"), TaskView)

    def start(self, task: str) -> TaskView:
        """Release a task that was made with `start=False`."""
        return self._act(task, "start")

    def cancel(self, task: str) -> TaskView:
        """Ask for a stop. The task is canceled once its processes are gone; `wait` for that."""
        return self._act(task, "cancel")

    def stop_turn(self, task: str) -> TaskView:
        return self._act(task, "stop-turn")

    def abandon(self, task: str) -> TaskView:
        return self._act(task, "abandon")

    def resume(self, task: str, *, proceed: bool = False) -> TaskView:
        """Bring an interrupted agent back; with `proceed`, also have it continue its work."""
        return self._act(task, "resume", shapes.Resume(proceed))

    def accept(self, task: str, *, merge: bool = False, reviewed: str | None = None) -> TaskView:
        return self._act(task, "accept", shapes.Accept(merge, reviewed))

    def reopen(self, task: str) -> TaskView:
        return self._act(task, "reopen")

    def archive(self, task: str) -> TaskView:
        return self._act(task, "archive")

    def unarchive(self, task: str) -> TaskView:
        return self._act(task, "unarchive")

    def rename(self, task: str, title: str) -> TaskView:
        return self._act(task, "rename", shapes.Rename(title))

    def charge(self, task: str, charge: shapes.NewCharge) -> TaskView:
        return self._act(task, "charges", charge)

    def delete(self, task: str) -> Pruned:
        return self._post(_path("tasks", task, "delete"), Pruned)

    # Events

    def events(
        self, task: str, *, after: int | None = None, before: int | None = None, limit: int = 1000
    ) -> list[Event]:
        """One page, by rising revision. With `before`, the last events before that revision."""
        from wakeful.core.events import decode_events

        path = _path("tasks", task, "events", after=after, before=before, limit=limit)
        return self._transport.get(
            path, lambda body: decode_events(msgspec.json.decode(body, type=_Events).items)
        )

    def history(self, task: str, *, after: int = 0) -> Iterator[Event]:
        """Every event so far."""
        while events := self.events(task, after=after):
            yield from events
            after = events[-1].revision

    def stream(
        self,
        task: str,
        *,
        after: int = 0,
        timeout: float | None = None,
        patience: float | None = None,
        on_connection: OnConnection | None = None,
    ) -> Generator[list[Event]]:
        """Events as they happen, in batches: each event once, in order, across restarts.

        Each connection starts with an empty batch. The stream raises `TimeoutError` after
        `timeout` seconds, and `Unreachable` once the server has been away for `patience`.
        """
        watch = Watch(self._transport, timeout, patience, on_connection)
        return streams.batches(self, watch, _segment(task), after)

    def watch(
        self,
        *,
        timeout: float | None = None,
        patience: float | None = None,
        on_connection: OnConnection | None = None,
    ) -> Generator[TaskView | Removed]:
        """Every unarchived task, then each task again as it changes. Bounded like `stream`."""
        return streams.board(self, Watch(self._transport, timeout, patience, on_connection))

    def wait(
        self,
        task: str,
        *,
        until: Callable[[TaskView], object] = lambda task: not busy(task),
        timeout: float | None = None,
        patience: float | None = None,
        on_connection: OnConnection | None = None,
    ) -> TaskView:
        """The task, once it has stopped working or `until` holds. Bounded like `stream`."""
        watch = Watch(self._transport, timeout, patience, on_connection)
        return streams.wait(self, watch, self.task(task), until)

    # Requests

    def requests(
        self,
        *,
        state: str = "pending",
        task: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Request]:
        """One page, oldest first. `state` is a request's state, "settled" or "any"."""
        path = _path("requests", state=state, task=task, limit=limit, cursor=cursor)
        return self._get(path, Page[Request])

    def all_requests(self, *, state: str = "pending", task: str | None = None) -> Iterator[Request]:
        return _every(lambda cursor: self.requests(state=state, task=task, cursor=cursor))

    def request(self, request: str) -> Request:
        found: Request = self._get(_path("requests", request), Request)  # type: ignore[arg-type]
        return found

    def respond(self, request: str, response: Response, *, key: str | None = None) -> Claim:
        return self._post(_path("requests", request, "respond"), Claim, response, key)

    def approve(self, request: ApprovalRequest, *, grant: str | None = None) -> Claim:
        """Approve exactly the proposal that was read: once, or with one of its wider grants."""
        response = Response(decision="approve", digest=request.digest, grant=grant)
        return self.respond(request.id, response)

    def deny(self, request: str) -> Claim:
        return self.respond(request, Response(decision="deny"))

    # Artifacts and changes

    def artifacts(self, task: str) -> list[Artifact]:
        return self._get(_path("tasks", task, "artifacts"), Page[Artifact]).items

    def artifact(self, task: str, name: str, *, version: int | None = None) -> bytes:
        return self._transport.get(_path("tasks", task, "artifacts", name, version=version), bytes)

    def edit_artifact(self, task: str, name: str, text: str) -> TaskView:
        return self._post(_path("tasks", task, "artifacts", name), TaskView, shapes.Edit(text))

    def changes(self, task: str) -> Changes:
        return self._get(_path("tasks", task, "changes"), Changes)

    def patches(self, task: str, tree: str, paths: Iterable[str] = ()) -> Iterator[Patch]:
        """The patches of `Changes.tree`, for the given files or all."""
        path = partial(_path, "tasks", task, "changes", "patches", tree=tree, path=list(paths))
        return _every(lambda cursor: self._get(path(cursor=cursor), Page[Patch]))

    def comment(self, task: str, comments: Iterable[Comment]) -> Message:
        path = _path("tasks", task, "comments")
        return self._post(path, Queued, Comments(list(comments))).message

    # Access

    def tokens(self) -> list[TokenInfo]:
        pages = _every(lambda cursor: self._get(_path("tokens", cursor=cursor), Page[TokenInfo]))
        return list(pages)

    def create_token(
        self, name: str = "token", scopes: Iterable[shapes.Scope] = shapes.SCOPES
    ) -> IssuedToken:
        return self._post(_path("tokens"), IssuedToken, shapes.NewToken(name, tuple(scopes)))

    def revoke_token(self, token_id: str) -> TokenInfo:
        return self._post(_path("tokens", token_id, "revoke"), TokenInfo)

    def pair(self) -> shapes.Pairing:
        return self._post(_path("pairings"), shapes.Pairing)

    def redeem(self, code: str, name: str = "Browser") -> IssuedToken:
        return self._post(_path("pairings", "redeem"), IssuedToken, shapes.Redeem(code, name))

    # The server

    def server(self) -> shapes.ServerInfo:
        return self._get(_path("server"), shapes.ServerInfo)

    def stop_server(self) -> None:
        """Ask the server to end. Agents go on."""
        self._transport.post(_path("server", "stop"), b"{}", bytes)

    def agents(self) -> list[shapes.AgentInfo]:
        return self._get(_path("agents"), Page[shapes.AgentInfo]).items

    def allow_download(self, agent: str) -> shapes.AgentInfo:
        return self._post(_path("agents", agent, "allow-download"), shapes.AgentInfo)

    def usage(self, days: int = 30) -> list[Usage]:
        return self._get(_path("usage", days=days), Page[Usage]).items

    def prune(self, older_than: float, *, confirm: bool = False) -> Pruned:
        """List the tasks archived and unchanged for so many seconds; `confirm` removes them."""
        return self._post(_path("prune"), Pruned, Prune(older_than, confirm))

    def test_notifications(self) -> list[Sent]:
        return self._post(_path("notifications", "test"), Page[Sent]).items

    def doctor(self) -> Health:
        return self._get(_path("doctor"), Health)

    def health(self) -> Health:
        return self._get("/healthz", Health)

    def readiness(self) -> Health:
        return self._transport.get("/readyz", _reader(Health), also=503)

    def openapi(self) -> dict[str, Any]:
        return self._get(_path("openapi.json"), dict[str, Any])

    def _get(self, path: str, reply: type[T]) -> T:
        return self._transport.get(path, _reader(reply))

    def _post(self, path: str, reply: type[T], body: object = None, key: str | None = None) -> T:
        try:
            data = _encoder.encode(body or {})
        except UnicodeEncodeError as error:
            where = ascii(error.object[max(error.start - 20, 0) : error.end])
            raise Problem("invalid_request", f"The text ending in {where} is not UTF-8") from None
        return self._transport.post(path, data, _reader(reply), key)

    def _act(self, task: str, action: str, body: object = None) -> TaskView:
        return self._post(_path("tasks", task, action), TaskView, body)


class _Events(msgspec.Struct):
    items: msgspec.Raw


def _reader(reply: type[T]) -> Callable[[bytes], T]:
    return lambda body: msgspec.json.decode(body, type=reply)


def _segment(text: str) -> str:
    if text in ("", ".", ".."):
        raise Problem("not_found", f"{text!r} is not an id or a name")
    return quote(text, safe="", errors="replace")


def _path(*segments: str, **query: object) -> str:
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in query.items()
        if value is not None
    }
    search = urlencode(given, doseq=True, errors="replace")
    return "/".join(["/api/v1", *map(_segment, segments)]) + (search and f"?{search}")


def _every(fetch: Callable[[str | None], Page[T]]) -> Iterator[T]:
    page = fetch(None)
    yield from page.items
    while page.next:
        page = fetch(page.next)
        yield from page.items
