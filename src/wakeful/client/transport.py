"""One HTTP exchange with the server: bounded in time, and repeated only where that is safe.

It is built on `http.client`, since importing a larger library would double the time of `ls`.
"""

import http.client
import os
import re
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from wakeful.core.problems import Problem
from wakeful.home import Home, socket_path

T = TypeVar("T")
CONNECT_SECONDS = 10
BROKEN = (OSError, http.client.HTTPException)
_READ_ATTEMPTS = 3


class Unreachable(Problem):
    """No server answered, and nothing was changed."""

    def __init__(self, detail: str, absent: bool = False) -> None:
        super().__init__("temporarily_unavailable", detail)
        self.absent = absent
        """Nothing listens on the home's socket, as opposed to a server that is slow or frozen."""


class Unclear(Exception):
    """A request was sent, but no reply says what came of it."""


def pauses(longest: float) -> Iterator[float]:
    pause = 0.05
    while True:
        yield pause
        pause = min(pause * 2, longest)


class Transport:
    """Each exchange has a connection of its own, so threads can share a transport."""

    def __init__(
        self, target: Home | str, token: str | None, timeout: float, scopes: Iterable[str] | None
    ) -> None:
        self.target = target
        self.timeout = timeout
        self._prefix = "" if isinstance(target, Home) else _checked_prefix(target)
        self._headers = {}
        if scopes is not None:
            if not (asked := ",".join(scopes)):
                raise Problem("invalid_request", "Give at least one scope")
            self._headers["Wakeful-Scopes"] = asked
        if token:
            if not re.fullmatch(r"[\x21-\x7e]+", token.strip()):
                raise Problem("unauthorized", "The token holds characters that no token has")
            self._headers["Authorization"] = f"Bearer {token.strip()}"

    def get(self, path: str, decode: Callable[[bytes], T], also: int = 200) -> T:
        """`also` is an error status whose body is a reply like any other."""
        deadline = time.monotonic() + self.timeout
        attempts = 0
        while True:
            try:
                return self._exchange("GET", path, None, {}, deadline, decode, also)
            except Unclear as error:
                attempts += 1
                if attempts == _READ_ATTEMPTS or time.monotonic() >= deadline:
                    raise Unreachable(f"The server gave no usable reply: {error}") from None

    def post(
        self, path: str, body: bytes, decode: Callable[[bytes], T], key: str | None = None
    ) -> T:
        """Once the outcome is in doubt, ask again with the same key until it is known."""
        key = key or os.urandom(16).hex()
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        deadline = time.monotonic() + self.timeout
        doubt = None
        for pause in pauses(1):
            try:
                return self._exchange("POST", path, body, headers, deadline, decode)
            except Unclear as error:
                doubt = str(error)
            except Problem as problem:
                if problem.code == "outcome_unknown":
                    doubt = problem.detail
                elif doubt is None or problem.code != "temporarily_unavailable":
                    raise
            if time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
        detail = f"It is not known whether the server did this ({doubt}); look before repeating it"
        raise Problem("outcome_unknown", detail, idempotency_key=key)

    @contextmanager
    def stream(self, path: str, silence: float) -> Iterator[Callable[[float], bytes]]:
        """Yields a function that reads what arrives within some seconds; nothing, at the end."""
        with closing(self._connect(min(silence, CONNECT_SECONDS))) as connection:
            link = connection.sock
            connection.request("GET", self._prefix + path, headers=self._headers)
            with connection.getresponse() as reply:
                if reply.status != 200:
                    raise self._refusal(reply.status, reply.read())

                def read(seconds: float) -> bytes:
                    link.settimeout(seconds)
                    return reply.read1(1 << 20)

                yield read

    def _exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        deadline: float,
        decode: Callable[[bytes], T],
        also: int = 200,
    ) -> T:
        def left() -> float:
            return max(deadline - time.monotonic(), 0.001)

        with closing(self._connect(min(left(), CONNECT_SECONDS))) as connection:
            link = connection.sock
            try:
                link.settimeout(left())
                connection.request(method, self._prefix + path, body, self._headers | headers)
                with connection.getresponse() as reply:
                    data = bytearray()
                    while chunk := reply.read1(1 << 20):
                        data += chunk
                        if time.monotonic() > deadline:
                            raise TimeoutError
                        if not reply.isclosed():
                            link.settimeout(left())
                    if reply.length:
                        raise http.client.IncompleteRead(b"", reply.length)
            except TimeoutError:
                raise Unclear(f"it did not answer within {self.timeout:g} s") from None
            except BROKEN as error:
                raise Unclear(f"the connection broke: {error}") from None
        if reply.status >= 300 and reply.status != also:
            raise self._refusal(reply.status, bytes(data))
        try:
            return decode(bytes(data))
        except msgspec.DecodeError as error:
            raise Unclear(f"its reply could not be read: {error}") from None

    def _connect(self, seconds: float) -> http.client.HTTPConnection:
        if isinstance(self.target, Home):
            return _connect_here(self.target, seconds)
        url = urlsplit(self.target)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        connection = kind(url.netloc, timeout=seconds)
        try:
            connection.connect()
        except OSError as error:
            connection.close()
            raise Unreachable(f"Cannot reach {self.target}: {error.strerror or error}") from None
        return connection

    def _refusal(self, status: int, body: bytes) -> Exception:
        try:
            document = msgspec.json.decode(body, type=dict[str, Any])
            code, detail = document.pop("code"), document.pop("detail")
        except (msgspec.DecodeError, KeyError):
            if status >= 500:  # From a proxy, say, which may have passed the request on.
                return Unclear(f"the reply was HTTP {status}")
            detail = f"The reply, HTTP {status}, is not wakeful's; is the server's address right?"
            return Problem("internal_error", detail)
        extra = {k: v for k, v in document.items() if k not in ("type", "title", "status")}
        return Problem(code, detail, **extra)


def _connect_here(home: Home, seconds: float) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.settimeout(seconds)
    try:
        with socket_path(home.socket) as path:
            connection.sock.connect(path)
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            detail = "The server is not running; start it with `wakeful start`"
            raise Unreachable(detail, absent=True) from None
        raise Unreachable(f"Cannot reach {home.socket}: {error.strerror or error}") from None
    return connection


def _checked_prefix(address: str) -> str:
    try:
        url = urlsplit(address)
        plain = re.fullmatch(r"[^\s@?#]+", address) and address.isprintable() and address.isascii()
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url.path.rstrip("/")
    except ValueError:
        pass
    raise Problem("invalid_config", "The server's address must look like https://host:7477")
