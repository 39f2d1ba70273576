"""One connection to a keeper's socket, which never blocks the keeper."""

from __future__ import annotations

import _socket

from . import frames

CHUNK_BYTES = 1 << 17


class Peer:
    def __init__(self, descriptor: int) -> None:
        self.socket = _socket.socket(fileno=descriptor)
        self.socket.setblocking(False)
        self.open = True
        self.unsent = b""
        self._received = bytearray()

    def receive(self) -> list[tuple[bytes, int, bytes]]:
        try:
            data = self.socket.recv(CHUNK_BYTES)
        except OSError:
            data = b""
        self.open = bool(data)
        self._received += data
        return frames.take(self._received)

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self.unsent += frames.frame(kind, payload)
        self.flush()

    def flush(self) -> None:
        try:
            self.unsent = self.unsent[self.socket.send(self.unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            self.open = False
