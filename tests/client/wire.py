"""A relay in front of a real server, which can spoil what comes back."""

import contextlib
import socket
import threading


class Wire:
    """Each connection takes the next of `faults`: a function from a reply's chunk to what is
    passed on, or to None for cutting the connection.
    """

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.faults = []
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(("127.0.0.1", self._server.port))
                self._sockets += [near, far]
                self.connections += 1
                fault = self.faults.pop(0) if self.faults else bytes
                for ends in ((near, far, bytes), (far, near, fault)):
                    threading.Thread(target=_carry, args=ends, daemon=True).start()

    def close(self):
        _cut(*self._sockets)
        for each in self._sockets:
            each.close()


class Last(bytes):
    """A chunk after which the connection is cut."""


def _carry(source, sink, change):
    with contextlib.suppress(OSError):
        while (data := source.recv(1 << 20)) and (data := change(data)) is not None:
            sink.sendall(data)
            if isinstance(data, Last):
                break
    _cut(source, sink)


def _cut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


def reply(status, body):
    return lambda _: Last(
        b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)
    )
