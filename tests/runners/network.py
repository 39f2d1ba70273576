"""A stretch of network that can fail, between two ports on loopback."""

import contextlib
import socket
import threading


class Network:
    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=64)
        self.port = self._listener.getsockname()[1]
        self._flowing = threading.Event()
        self._flowing.set()
        self._sockets = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Nothing gets through and neither side is told. What was sent arrives after `mend`."""
        self._flowing.clear()

    def mend(self):
        self._flowing.set()

    def drop(self):
        """Every connection ends, and new ones work."""
        for connection in list(self._sockets):
            _end(connection)

    def close(self):
        _end(self._listener)
        self._listener.close()
        self.drop()
        self.mend()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near):
        self._flowing.wait()
        with near, contextlib.suppress(OSError), socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {near, far}
            back = threading.Thread(target=self._carry, args=(far, near), daemon=True)
            back.start()
            self._carry(near, far)
            back.join()
            self._sockets -= {near, far}

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 17):
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        _end(sink)


def _end(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
