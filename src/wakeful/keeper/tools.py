"""Lines between the agent's tool servers and the journal, so that a call outlasts the server.

The agent starts `relay` as an MCP server. Like the keeper, it knows nothing of that protocol.
"""

from __future__ import annotations

import _socket
import os
import select

from . import folder as layout
from . import frames, processes
from .journal import Journal
from .peer import CHUNK_BYTES, Peer, accept

_MOST_CHANNELS = 64


class Channels:
    def __init__(
        self, listener: _socket.socket, folder: str, journal: Journal, line_limit: int
    ) -> None:
        self.listener = listener
        self.peers: dict[int, Peer] = {}
        self._folder = folder
        self._journal = journal
        self._line_limit = line_limit
        self._numbers: dict[int, int] = {}
        self._opened = 0

    def accept(self) -> None:
        if (peer := accept(self.listener)) is None:
            return
        runs, run = os.path.split(self._folder)
        own = processes.run_of(processes.peer_pid(peer.socket), runs) == run
        if not own or len(self.peers) >= _MOST_CHANNELS:
            peer.socket.close()
            return
        self._opened += 1
        self.peers[peer.socket.fileno()] = peer
        self._numbers[peer.socket.fileno()] = self._opened

    def read(self, descriptor: int) -> None:
        peer = self.peers[descriptor]
        before = len(peer.received)
        peer.read()
        if cut := peer.received.rfind(b"\n", before) + 1:
            self._record(descriptor, bytes(peer.received[:cut]))
            del peer.received[:cut]
        if not peer.open or len(peer.received) > self._line_limit:
            self._record(descriptor, b"")  # Nothing at all says that the channel has closed.
            del self.peers[descriptor], self._numbers[descriptor]
            peer.socket.close()

    def write(self, channel: int, data: bytes) -> bool:
        for descriptor, number in self._numbers.items():
            if number == channel:
                self.peers[descriptor].write(data)
                return self.peers[descriptor].open
        return False

    def _record(self, descriptor: int, lines: bytes) -> None:
        payload = frames.addressed(self._numbers[descriptor], lines)
        self._journal.append(frames.frame(frames.TOOL, payload))


def main(verb: str, folder: str) -> None:
    """The relay: standard input to the keeper, and the keeper to standard output."""
    os.chdir(folder)
    keeper = _socket.socket(_socket.AF_UNIX)
    keeper.connect(layout.TOOLS)
    routes = {0: keeper.fileno(), keeper.fileno(): 1}
    os.set_blocking(1, True)
    while True:
        for source in select.select(list(routes), [], [])[0]:
            if not (data := os.read(source, CHUNK_BYTES)):
                return
            while data:
                data = data[os.write(routes[source], data) :]
