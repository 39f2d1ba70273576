"""One connection to a keeper's socket, which never blocks the keeper."""

from __future__ import annotations

import _socket

from . import frames

CHUNK_BYTES = 1 << 17
_READS_AT_ONCE = 64


class Peer:
    def __init__(self, descriptor: int) -> None:
        self.socket = _socket.socket(fileno=descriptor)
        self.socket.setblocking(False)
        self.open = True
        self.unsent = b""
        self.received = bytearray()

    def read(self) -> None:
        """As far as there is anything, so that an end that follows it is seen too."""
        for _ in range(_READS_AT_ONCE):
            try:
                data = self.socket.recv(CHUNK_BYTES)
            except BlockingIOError:
                return
            except OSError:
                data = b""
            if not data:
                self.open = False
                return
            self.received += data

    def receive(self) -> list[tuple[bytes, int, bytes]]:
        self.read()
        return frames.take(self.received)

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self.write(frames.frame(kind, payload))

    def write(self, data: bytes) -> None:
        self.unsent += data
        self.flush()

    def flush(self) -> None:
        try:
            self.unsent = self.unsent[self.socket.send(self.unsent) :]
        except BlockingIOError:
            pass
        except OSError:
            self.open = False


def accept(listener: _socket.socket) -> Peer | None:
    try:
        return Peer(listener._accept()[0])  # type: ignore[attr-defined]
    except OSError:
        return None
