"""The far end of a session with the server: calls and files, in frames on stdin and stdout.

A lost connection often gives no sign, and an exec'd process outlives its kubectl. So whatever
waits for the server does so under an alarm, which ends this process and frees its lock.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from . import frames
from .peer import CHUNK_BYTES

CALL = b"c"
REPLY = b"y"
FAILED = b"n"
DATA = b"f"
"""A piece of the file that goes with the next call or reply."""


class Wire:
    def __init__(self) -> None:
        self.patience = 10.0
        self._writing = threading.Lock()
        self._beating = True
        threading.Thread(target=self._beat, daemon=True).start()

    def next_call(self, file: IO[bytes]) -> dict[str, Any]:
        while True:
            kind, length, _ = frames.HEADER.unpack(self._read(frames.HEADER.size))
            payload = self._read(length)
            if kind == CALL:
                return dict(json.loads(payload))
            if kind == DATA:
                file.write(payload)

    def send(self, kind: bytes, payload: bytes) -> None:
        self.write(frames.frame(kind, payload))

    def write(self, data: bytes) -> None:
        with self._alarm(), self._writing:
            _write(data)

    def relay(self, keeper: socket.socket) -> None:
        """Carry bytes both ways, untouched, until either side has gone."""
        with self._writing:
            self._beating = False
        threading.Thread(target=_carry_out, args=(keeper,), daemon=True).start()
        while True:
            with self._alarm():
                if not (data := sys.stdin.buffer.read1(CHUNK_BYTES)):  # type: ignore[union-attr]
                    return
                try:
                    keeper.sendall(data)
                except OSError:
                    pass  # It has ended, and its last words are still on their way out.

    def _read(self, size: int) -> bytes:
        with self._alarm():
            data = sys.stdin.buffer.read(size)
        if len(data) < size:
            raise EOFError
        return data

    @contextmanager
    def _alarm(self) -> Iterator[None]:
        signal.setitimer(signal.ITIMER_REAL, self.patience * 3)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _beat(self) -> None:
        """Tells the server that a slow call is not a lost one."""
        while self._beating:
            time.sleep(min(self.patience / 4, 0.25))
            with self._writing:
                if self._beating:
                    _write(frames.frame(frames.PING))


def _carry_out(keeper: socket.socket) -> None:
    try:
        while data := keeper.recv(CHUNK_BYTES):
            _write(data)
    finally:
        os._exit(0)


def _write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError:
        os._exit(0)
