"""A link between the browser and the server that can be cut, or go silent."""

import contextlib
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Link)
        self.target = ("127.0.0.1", server.port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.refusing = False
        self.links = set()
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def cut(self):
        self.refusing = True
        for link in list(self.links):
            link.end()

    def silence(self):
        """As when a phone changes network: connections stay open, and carry nothing."""
        self.refusing = True
        for link in list(self.links):
            link.silent = link.is_stream
            if not link.silent:
                link.end()

    def mend(self):
        self.refusing = False

    def streams(self):
        return sum(link.is_stream for link in list(self.links))

    def close(self):
        self.shutdown()
        self.cut()
        self.server_close()


class _Link(socketserver.BaseRequestHandler):
    silent = is_stream = False

    def handle(self):
        if self.server.refusing:
            return
        with socket.create_connection(self.server.target) as self.upstream:
            self.server.links.add(self)
            back = threading.Thread(target=self.copy, args=(self.upstream, self.request))
            back.start()
            self.copy(self.request, self.upstream)
            back.join()
            self.server.links.discard(self)

    def copy(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.is_stream |= data.startswith(b"GET /api/v1/stream")
                if not self.silent:
                    sink.sendall(data)
        self.end()

    def end(self):
        for side in (self.request, self.upstream):
            with contextlib.suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)
