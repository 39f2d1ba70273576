"""What every benchmark needs: a light HTTP client, and what processes have used."""

import json
import re
import socket
import statistics
import time
from pathlib import Path

import psutil

MIB = 1 << 20
STAMP = re.compile(rb"\[\[(\d+):(\d+)\]\]")


class Http:
    """One kept connection. A full client would take longer than the server that it times."""

    def __init__(self, port, token=None):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb", 1 << 18)
        self.headers = f"Host: 127.0.0.1:{port}\r\nContent-Type: application/json\r\n"
        self.headers += f"Authorization: Bearer {token}\r\n" if token else ""

    def send(self, method, path, body=None):
        data = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{method} /api/v1{path} HTTP/1.1\r\n{self.headers}Content-Length: {len(data)}\r\n\r\n"
        )
        self.socket.sendall(head.encode() + data)

    def parts(self):
        """The reply's body, as it arrives."""
        status, length = self.file.readline(), None
        assert status, "the server has closed the connection"
        while (line := self.file.readline()) != b"\r\n":
            if line.lower().startswith(b"content-length:"):
                length = int(line[15:])
        assert status.split()[1].startswith(b"2"), status + self.file.read(length or 0)
        if length is not None:
            yield self.file.read(length)
            return
        while size := int(self.file.readline(), 16):
            yield self.file.read(size + 2)[:-2]
        self.file.readline()

    def raw(self, method, path, body=None):
        self.send(method, path, body)
        return b"".join(self.parts())

    def call(self, method, path, body=None):
        return json.loads(self.raw(method, path, body))

    def close(self):
        self.file.close()
        self.socket.close()


def stamps(parts, count):
    """For each of the scripted agent's tool calls: when it was written and when it arrived."""
    found = {}
    for part in parts:
        now = time.time_ns()
        for index, written in STAMP.findall(part):
            found.setdefault(index, (int(written), now))
        if len(found) >= count:
            break
    return list(found.values())


def timed(action, runs):
    """Milliseconds for each of several runs."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        times.append((time.perf_counter() - began) * 1000)
    return times


def percentile(values, which):
    return statistics.quantiles(values, n=100, method="inclusive")[which - 1]


def is_agent(process):
    return any(word.endswith("scripted_agent.py") for word in process.cmdline())


def total(processes, read):
    found = 0
    for process in processes:
        try:
            found += 0 if is_agent(process) else read(process)
        except psutil.Error:
            continue
    return found


def memory(processes):
    """PSS in MiB, without the agents."""
    return total(processes, lambda process: process.memory_full_info().pss) / MIB


def written(processes):
    return total(processes, lambda process: process.io_counters().write_bytes) / MIB


def cpu_percent(processes, seconds):
    """Of one core, from the scheduler's own count of nanoseconds."""

    def ran(process):
        paths = (f"/proc/{process.pid}/task/{thread.id}/schedstat" for thread in process.threads())
        return sum(int(Path(path).read_text().split()[0]) for path in paths)

    before = total(processes, ran)
    time.sleep(seconds)
    return (total(processes, ran) - before) / seconds / 1e7
