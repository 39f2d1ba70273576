"""The keeper's life: carry bytes between the agent, the journal and the server, then end all."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import os
import select
import sys
import time

from . import frames, processes
from .agent import READ_BYTES, Agent
from .journal import Journal
from .peer import CHUNK_BYTES, Peer, accept

SHUTDOWN_SIGNALS = (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGINT)
# In seconds. With the server's grace for the protocol's own cancel, a stop takes under 10.
AFTER_CLOSING_INPUT = 0.5
AFTER_SIGTERM = 4.0
AFTER_SIGKILL = 3.0
DRAIN = 1.0
# A shutdown signals processes one by one, so an agent can die just before its keeper is told.
# Likewise a closed pipe is only news if the agent does not exit straight after.
SETTLE = 0.3
OBSERVERS_KEPT = 256
MOST_UNSENT = 1 << 22


class Keeper:
    def __init__(
        self, agent: Agent, listener: _socket.socket, signals: int, spec: dict[str, str]
    ) -> None:
        self.agent = agent
        self.journal: Journal = agent.journal
        self.listener = listener
        self.signals = signals
        self.identity = {
            "boot": processes.boot_id(),
            "pid": os.getpid(),
            "start": processes.start_stamp(os.getpid()),
            "agent_pid": agent.pid,
            "agent_start": agent.start,
        }
        self.launcher = spec.get("server", "")
        self.observers: dict[str, dict[str, str]] = {}
        self.peers: dict[int, Peer] = {}
        self.server: Peer | None = None
        self.sent = 0
        self.acked = 0
        self.told = b""
        self.deadline = float(spec.get("deadline", 0))
        self.timers: dict[str, float] = {}
        self.cause = ""
        self.ending = False
        self.stuck = False
        self.finished = False
        self.lost: set[str] = set()
        self.synced = 0
        self.quick_reads = 0
        self.last_read = 0.0

    def run(self) -> None:
        program = os.path.join(os.path.dirname(__file__), "__main__.py")
        relay = {"python": sys.executable, "program": program, "folder": self.agent.folder}
        self._record(frames.STARTED, version=frames.VERSION, **self.identity, **relay)
        while not self.finished or (self.journal.backlog and self.acked < self.journal.end):
            self._wait()
            self._act_on_time()
            self._serve()
        if self.server is None:
            self.journal.sync()

    def _record(self, kind: bytes, /, **fields: object) -> None:
        self.journal.append(frames.frame(kind, frames.pack(**fields)))

    def _after(self, seconds: float, name: str) -> None:
        when = time.monotonic() + seconds
        self.timers[name] = min(when, self.timers.get(name, when))

    # Waiting for something to happen

    def _wait(self) -> None:
        agent, channels = self.agent, self.agent.channels
        reading = [self.signals, self.listener.fileno(), channels.listener.fileno(), *self.peers]
        peers = {**self.peers, **channels.peers}
        writing = [fd for fd, peer in peers.items() if peer.unsent and peer.open]
        # With the disk full the agent's pipes fill up and it waits, so nothing is dropped. It waits
        # for a server that is far behind too, or news of its end would be as far behind.
        behind = self.server and not self.ending and self.journal.end - self.sent > MOST_UNSENT
        if not self.journal.backlog and not behind:
            reading += [*agent.outputs, *channels.peers]
        if agent.stdin >= 0:
            reading.append(agent.stdin)  # A pipe's writing end turns readable when it breaks.
            writing += [agent.stdin] if agent.inputs else []
        readable, writable, _ = select.select(reading, writing, [], self._timeout())

        # Signals go first: what an agent says as the system shuts it down is not its own ending.
        if self.signals in readable:
            self._signalled(os.read(self.signals, 256))
        for fd in readable:
            if fd in agent.outputs:
                self._read_output(fd)
            elif fd == agent.stdin:
                agent.close_input()
                self._after(SETTLE, "input")
            elif fd in self.peers:
                for kind, _, payload in self.peers[fd].receive():
                    self._obey(self.peers[fd], kind, payload)
            elif fd in channels.peers:
                channels.read(fd)
        if self.server is None or not self.server.open:
            agent.forget_inputs()
        # Only now, so that a withdrawal that came with an input is in time.
        agent.write()
        for fd in writable:
            if fd in peers:
                peers[fd].flush()
        if channels.listener.fileno() in readable:
            channels.accept()
        if self.listener.fileno() in readable:
            self._accept()

    def _timeout(self) -> float | None:
        waits = [when - time.monotonic() for when in self.timers.values()]
        if self.deadline:
            waits.append(min(self.deadline - time.time(), 30))  # The clock jumps after a sleep.
        if self.journal.backlog:
            waits.append(0.25)
        if self.ending and not processes.LINUX:
            waits.append(0.1)
        return max(min(waits), 0) if waits else None

    def _read_output(self, fd: int) -> None:
        agent = self.agent
        protocol = agent.outputs[fd] == frames.STDOUT and agent.line_limit
        now = time.monotonic()
        self.quick_reads = self.quick_reads + 1 if now - self.last_read < 0.0003 else 0
        if self.quick_reads > 8:
            time.sleep(0.001)  # In a flood, a moment's wait turns many small reads into one.
        count = agent.read(fd)
        self.last_read = time.monotonic()
        if count > READ_BYTES // 2:
            self.quick_reads = 0
        if protocol and not count:
            self._after(SETTLE, "capture")

    def _signalled(self, numbers: bytes) -> None:
        if any(number in SHUTDOWN_SIGNALS for number in numbers):
            self._end("outside")

    # The socket

    def _accept(self) -> None:
        if (peer := accept(self.listener)) is None:
            return
        runs = os.path.dirname(self.agent.folder)
        # An agent that could write to a keeper could approve its own requests.
        if processes.run_of(processes.peer_pid(peer.socket), runs) is not None:
            peer.send(frames.REFUSED)
            peer.socket.close()
            return
        self.peers[peer.socket.fileno()] = peer
        peer.send(frames.HELLO, frames.pack(version=frames.VERSION, **self.identity))

    def _obey(self, peer: Peer, kind: bytes, payload: bytes) -> None:
        if kind == frames.INPUT and peer is self.server:
            number, deadline = frames.INPUT_HEAD.unpack_from(payload)
            self.agent.accept_input(number, deadline, payload[frames.INPUT_HEAD.size :])
            return
        fields = frames.unpack(payload)
        if kind == frames.ATTACH:
            if self.server:
                self.server.open = False
                self.agent.forget_inputs()
            self.server, self.sent, self.told = peer, int(fields.pop("offset")), b""
            self._observe(fields)
        elif kind == frames.INSPECT:
            self._observe(fields)
            for observer in self.observers.values():
                peer.send(frames.OBSERVER, frames.pack(**observer))
            peer.send(frames.STATUS, self._status())
        elif peer is self.server:
            self._obey_server(kind, fields)

    def _obey_server(self, kind: bytes, fields: dict[str, str]) -> None:
        if kind == frames.PING:
            self.told = b""
        elif kind == frames.ACK:
            self.acked = int(fields["offset"])
            self.journal.discard(self.acked)
        elif kind == frames.WITHDRAW:
            self.agent.withdraw_inputs(int(fields["id"]))
        elif kind == frames.DEADLINE:
            self.deadline = float(fields["at"])
        elif kind == frames.STOP:
            self._after(float(fields["grace"]), "stop")

    def _observe(self, fields: dict[str, str]) -> None:
        who = " ".join(fields.get(name, "") for name in ("boot", "pid", "start"))
        key = f"{fields.get('kind')} {who}"
        if "kind" not in fields or key in self.observers or key == f"server {self.launcher}":
            return
        if len(self.observers) >= OBSERVERS_KEPT:
            del self.observers[next(iter(self.observers))]
        self.observers[key] = fields
        self._record(frames.OBSERVER, **fields)

    def _status(self) -> bytes:
        agent = self.agent
        return frames.pack(
            capture="lost" if self.journal.backlog or "capture" in self.lost else "live",
            input="lost" if "input" in self.lost else "open" if agent.line_limit else "closed",
            stuck=int(self.stuck),
        )

    def _serve(self) -> None:
        server = self.server
        if server:
            if (status := self._status()) != self.told:
                self.told = status
                server.send(frames.STATUS, status)
            while server.open and not server.unsent and self.sent < self.journal.end:
                data = self._read_journal()
                server.open = bool(data)
                server.send(frames.JOURNAL, data)
                self.sent += len(data)
        for fd, peer in list(self.peers.items()):
            if not peer.open:
                del self.peers[fd]
                peer.socket.close()
                self.server = None if peer is self.server else self.server
        if self.server is None and self.synced < self.journal.written:
            self._after(1, "sync")  # With no server, the journal is the only copy.

    def _read_journal(self) -> bytes:
        try:
            return self.journal.read(self.sent, CHUNK_BYTES)
        except OSError:
            return b""

    # Time, and the end

    def _act_on_time(self) -> None:
        agent, now = self.agent, time.monotonic()
        self.journal.flush()
        if 0 < self.deadline <= time.time():
            self.deadline = 0
            self._end("time_limit")
        for name in [name for name, when in self.timers.items() if when <= now]:
            del self.timers[name]
            self._fire(name)
        if self.finished:
            return
        agent.reap()
        if agent.status is not None and not self.ending:
            clean = agent.status == 0 and not agent.line_limit
            if clean or "stop" in self.timers:
                self._end("exited" if clean else "stopped")
            else:
                self._after(SETTLE, "exit")
        if self.ending and not agent.alive():
            if not agent.outputs:
                self._finish()
            else:
                self._after(DRAIN, "drain")  # Exit is not end-of-file: a pipe can be passed on.

    def _fire(self, timer: str) -> None:
        agent = self.agent
        if timer in ("input", "capture"):
            if agent.status is None and not self.ending:
                self.lost.add(timer)
                self._record(frames.CLOSED, stream=timer)
        elif timer == "sync":
            self.synced = self.journal.written
            self.journal.sync()
        elif timer in ("stop", "exit"):
            self._end("stopped" if timer == "stop" else "exited")
        elif timer == "term":
            agent.signal_all(_signal.SIGTERM)
            self._after(AFTER_SIGTERM, "kill")
            self._after(AFTER_SIGTERM + AFTER_SIGKILL, "stuck")
        elif timer == "kill":
            agent.signal_all(_signal.SIGKILL)
            self._after(2 if self.stuck else 0.05, "kill")  # Until none is left: one may fork.
        elif timer == "stuck":
            self.stuck = True
        elif timer == "drain":
            for fd in select.select(list(agent.outputs), [], [], 0)[0]:
                agent.read(fd)
            for fd in list(agent.outputs):
                agent.close_output(fd)

    def _end(self, cause: str) -> None:
        if self.ending:
            return
        self.ending, self.cause = True, cause
        if cause != "exited":
            self._record(frames.ENDING, cause=cause)
        # An agent that speaks a protocol takes the end of its input as leave to save and go.
        polite = self.agent.stdin >= 0 and self.agent.status is None
        self.agent.close_input()
        self._after(AFTER_CLOSING_INPUT if polite else 0, "term")

    def _finish(self) -> None:
        self.finished = True
        self.stuck = False
        self.timers.clear()
        self._record(frames.EXIT, cause=self.cause, status=self.agent.status)
