"""A program such as ssh, with the keeper's code at its far end: calls, files, or a run's link."""

import asyncio
import contextlib
import functools
import hashlib
import json
import os
import signal
import zlib
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

import msgspec

from wakeful import keeper
from wakeful.core.problems import Problem
from wakeful.core.text import one_line
from wakeful.keeper import frames
from wakeful.keeper.peer import CHUNK_BYTES
from wakeful.keeper.remote_wire import CALL, DATA, FAILED, REPLY

_GREETING = b"\0wakeful\0"
_LONGEST_FRAME = 1 << 23
_STDERR_BYTES = 2000
# Read now, since an upgrade may replace the files under a running server.
SOURCES = {path.name: path.read_bytes() for path in Path(keeper.__file__).parent.glob("*.py")}
_BOOT = SOURCES["remote_boot.py"]


@functools.cache
def _packed() -> bytes:
    return zlib.compress(b"\0".join(b"%s\0%s" % (n.encode(), SOURCES[n]) for n in sorted(SOURCES)))


def far_command(python: str, verb: str, root: str) -> list[str]:
    """It holds nothing that any login shell would quote differently, and no secret."""
    version = hashlib.sha256(_packed()).hexdigest()[:16]
    code = f"import sys;exec(sys.stdin.buffer.read({len(_BOOT)}))"
    return [python, "-I", "-S", "-X", "utf8", "-c", code, verb, root, version, str(len(_packed()))]


class Program:
    """ssh or kubectl, with no terminal to ask at. Closing it ends its helpers too."""

    def __init__(self, process: asyncio.subprocess.Process, name: str) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.process, self.stdin, self.stdout = process, process.stdin, process.stdout
        self._name = name
        self._said = b""
        self._closed = False
        self._listening = asyncio.create_task(self._listen(process.stderr))

    @classmethod
    async def start(cls, command: Sequence[str]) -> Self:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", start_new_session=True
            )
        except FileNotFoundError:
            path = os.environ.get("PATH", os.defpath)
            detail = f"`{command[0]}` was not found on the server's PATH ({path})"
            raise ConnectionError(detail) from None
        return cls(process, command[0])

    async def complaint(self) -> str:
        """Why it has ended, in its own words."""
        await asyncio.wait([self._listening], timeout=1)
        said = one_line(self._said.decode(errors="replace"), _STDERR_BYTES)
        return said or f"{self._name} ended unexpectedly"

    def close(self) -> None:
        if self.process.returncode is None and not self._closed:
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self._closed = True
        self.stdin.close()
        self._listening.cancel()
        # The transport stays open for as long as its output is unread.
        self.process._transport.close()  # type: ignore[attr-defined]

    async def _listen(self, stderr: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError):
            while data := await stderr.read(CHUNK_BYTES):
                self._said = (self._said + data)[-_STDERR_BYTES:]


class Session:
    """Losing it raises OSError. What the far end refuses or gets wrong raises Problem."""

    def __init__(self, program: Program, patience: float) -> None:
        self.root = ""
        """wakeful's folder there, as an absolute path."""
        self.outside: str | None = None
        """Set if the run's machine has been taken away, or is being: how, in words."""
        self._program = program
        self._patience = patience
        self._received = bytearray()
        self._frames: deque[tuple[bytes, int, bytes]] = deque()
        self._beat: asyncio.TimerHandle | None = None

    @classmethod
    async def open(cls, command: Sequence[str], patience: float) -> Self:
        session = cls(await Program.start(command), patience)
        try:
            session.write(_BOOT + _packed())
            await session._greeted()
        except BaseException:
            session.close()
            raise
        return session

    def begin(self, **opening: object) -> None:
        self._send_call({"patience": self._patience, **opening})

    def keep_alive(self) -> None:
        """The far end leaves when it hears nothing, and this end may be busy for a while."""
        self.write(frames.frame(frames.PING))
        self._beat = asyncio.get_running_loop().call_later(self._patience / 2, self.keep_alive)

    async def call(
        self,
        call: str,
        /,
        *,
        send: IO[bytes] | None = None,
        into: IO[bytes] | None = None,
        returns: Any = None,
        **arguments: object,
    ) -> Any:
        if send:
            await self._send_file(send)
        self._send_call({"call": call, **arguments})
        while True:
            kind, payload = await self._next_frame()
            if kind == DATA and into:
                into.write(payload)
            elif kind == FAILED:
                raise Problem("temporarily_unavailable", one_line(_decoded(payload, str), 1000))
            elif kind == REPLY:
                if into:
                    into.seek(0)
                return _decoded(payload, returns)

    async def read(self) -> bytes:
        if data := bytes(self._received):
            self._received.clear()
            return data
        return await self._read()

    def write(self, data: bytes) -> None:
        if not self._program.stdin.is_closing():
            self._program.stdin.write(data)

    def close(self) -> None:
        if self._beat:
            self._beat.cancel()
        self._program.close()

    async def _read(self) -> bytes:
        """An end, even one with status 0, is only ever the end of the connection."""
        with contextlib.suppress(ConnectionError):
            if data := await self._program.stdout.read(CHUNK_BYTES):
                return data
        raise ConnectionError(await self._program.complaint())

    async def _greeted(self) -> None:
        heard = b""
        while b"\0" not in (rest := heard.partition(_GREETING)[2]):
            heard = heard[-CHUNK_BYTES:] + await self._read()
        root, _, rest = rest.partition(b"\0")
        self.root, self._received = os.fsdecode(root), bytearray(rest)

    def _send_call(self, call: dict[str, object]) -> None:
        self.write(frames.frame(CALL, json.dumps(call).encode()))

    async def _send_file(self, file: IO[bytes]) -> None:
        file.seek(0)
        while data := file.read(CHUNK_BYTES):
            self.write(frames.frame(DATA, data))
            async with asyncio.timeout(self._patience * 3):
                await self._program.stdin.drain()

    async def _next_frame(self) -> tuple[bytes, bytes]:
        while not self._frames:
            self._frames += frames.take(self._received)
            if len(self._received) > _LONGEST_FRAME:
                raise Problem("too_large", "The runner's reply is too long")
            if not self._frames:
                async with asyncio.timeout(self._patience):
                    self._received += await self._read()
        kind, _, payload = self._frames.popleft()
        return kind, payload


def _decoded(payload: bytes, shape: Any) -> Any:
    """The agent there may have tampered with what replies, so nothing is taken on trust."""
    try:
        return msgspec.convert(json.loads(payload), shape)
    except ValueError as error:
        raise Problem("internal_error", f"The runner's reply makes no sense: {error}") from None
