"""The framing of the journal and of the link. docs/architecture.md describes the protocol."""

from __future__ import annotations

import os
import struct
import time

VERSION = 1

# In the journal.
STARTED = b"S"
STDOUT = b"O"
STDERR = b"E"
OVERLONG = b"L"
OVERLONG_END = b"Z"
TOOL = b"M"
RECEIPT = b"R"
OBSERVER = b"A"
CLOSED = b"C"
ENDING = b"T"
EXIT = b"X"

# To a keeper.
ATTACH = b"a"
INSPECT = b"q"
INPUT = b"i"
WITHDRAW = b"w"
STOP = b"s"
DEADLINE = b"d"
ACK = b"k"
PING = b"p"

# From a keeper.
HELLO = b"h"
STATUS = b"t"
JOURNAL = b"j"
GONE = b"g"
REFUSED = b"r"

HEADER = struct.Struct("<cIq")  # kind, length of the payload, nanoseconds since 1970
INPUT_HEAD = struct.Struct("<Qd")  # input id, deadline in seconds since 1970 or 0


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload), time.time_ns()) + payload


def take(buffer: bytearray, most: int = 0) -> list[tuple[bytes, int, bytes]]:
    """Remove whole frames from a buffer, stopping after `most` bytes: (kind, time, payload)."""
    found = []
    at, size = 0, len(buffer)
    while size - at >= HEADER.size and not 0 < most <= at:
        kind, length, nanoseconds = HEADER.unpack_from(buffer, at)
        start = at + HEADER.size
        if start + length > size:
            break
        at = start + length
        found.append((kind, nanoseconds, bytes(buffer[start:at])))
    del buffer[:at]
    return found


def addressed(channel: int, data: bytes) -> bytes:
    """Data to or from one of the agent's tool servers. Channel 0 is the agent itself."""
    return b"\0%d\0%b" % (channel, data) if channel else data


def address(payload: bytes) -> tuple[int, bytes]:
    if not payload.startswith(b"\0"):
        return 0, payload
    _, channel, data = payload.split(b"\0", 2)
    return int(channel), data


def pack(**fields: object) -> bytes:
    """Fields as NUL-separated `name=value`. Unlike JSON, it needs no import and keeps any bytes."""
    return b"\0".join(os.fsencode(f"{k}={v}") for k, v in fields.items() if v is not None)


def unpack(payload: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(item).partition("=") for item in payload.split(b"\0") if item)
    return {name: value for name, _, value in pairs}
