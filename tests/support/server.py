"""A real HTTP server on the loopback interface, which answers as a test tells it to."""

import select
import socket
import ssl
import threading
import time
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: Message
    body: bytes
    client_port: int  # the same for requests that share a connection
    at: float


class Reply(NamedTuple):
    status: int = 200
    body: bytes = b""
    headers: dict | None = None

    def __call__(self, connection):
        connection.send_response(self.status)
        for name, value in {"Content-Length": len(self.body), **(self.headers or {})}.items():
            connection.send_header(name, str(value))
        connection.end_headers()
        connection.wfile.write(self.body)


def raw(data):
    """A reply of exactly these bytes, after which the connection is closed."""

    def send(connection):
        connection.wfile.write(data)
        connection.close_connection = True

    return send


def endless(start, piece, pause=0.0):
    """A reply that goes on until the client hangs up."""

    def send(connection):
        connection.wfile.write(start)
        while True:
            connection.wfile.write(piece)
            time.sleep(pause)

    return send


def held_until(event, reply=Reply()):  # noqa: B008
    """A reply that waits for a threading.Event."""
    return lambda connection: event.wait() and reply(connection)


def tunnel(connection):
    """A proxy's reply to CONNECT. Whatever host is named, it leads to that port on loopback."""
    port = int(connection.path.rpartition(":")[2])
    connection.close_connection = True
    with socket.create_connection(("127.0.0.1", port)) as origin:
        connection.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        other_end = {origin: connection.connection, connection.connection: origin}
        while data := (source := select.select([*other_end], [], [])[0][0]).recv(1 << 16):
            other_end[source].sendall(data)


SLOW_HEADERS = endless(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"x", 0.02)
SLOW_BODY = endless(b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n", b"x", 0.02)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Clients hang up on purpose.
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, body, self.client_address[1], time.time())
        self.server.requests.append(request)
        self.server.respond(request)(self)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Holds its port from the start, but refuses connections until `start`."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Connection, bind_and_activate=False)
        self.socket.bind(self.server_address)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.socket.getsockname()[1]}"
        self.requests = []
        self.respond = lambda request: Reply()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def start(self):
        self.socket.listen(socket.SOMAXCONN)
        self._thread.start()
        return self

    def answer(self, *replies):
        """Gives these replies in turn; the last one repeats."""
        waiting = list(replies)
        self.respond = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    def __exit__(self, *_):
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
