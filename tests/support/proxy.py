"""A loopback proxy for PostgreSQL that can stall, or drop a connection at a write's COMMIT."""

import select
import socket
import threading
from contextlib import suppress

BEFORE = "before"  # the server never gets the COMMIT
AFTER = "after"  # the client never gets the answer
LATE = "late"  # the server gets it only at `release`, when the client has long given up
STALL = "stall"  # the proxy freezes there


class CommitDropper:
    """`decide` is called at each such COMMIT, and returns how to drop it, or None."""

    def __init__(self, cluster):
        self._port = cluster.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.decide = lambda: None
        self.drops = []
        self.release = threading.Event()
        self._clients, self._stalled = set(), set()
        self._is_frozen = False
        threading.Thread(target=self._accept, daemon=True).start()

    def url_for(self, url):
        return url.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")

    def drop_next(self, how):
        pending = [how]
        self.decide = lambda: pending.pop() if pending else None

    def stall(self):
        """The connections so far stay open, but nothing passes through them until `release`."""
        self._stalled |= self._clients

    def freeze(self):
        """Likewise for new ones too, as with a frozen server."""
        self._is_frozen = True

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._clients.add(client)
                threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        server = socket.create_connection(("127.0.0.1", self._port))
        sent = b""
        with suppress(OSError), client, server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                if self._is_frozen or client in self._stalled:
                    self.release.wait()
                if source is server:
                    client.sendall(data)
                    continue
                sent = data if b"BEGIN ISOLATION" in data else sent + data
                commits = data.endswith(b"COMMIT\0") and b"READ WRITE" in sent
                if commits and (how := self.decide()):
                    self._drop(how, client, server, data)
                    return
                server.sendall(data)

    def _drop(self, how, client, server, commit):
        self.drops.append(how)
        if how == STALL:
            self.freeze()
            self.release.wait()
        if how == LATE:
            client.close()
            self.release.wait()
        if how != BEFORE:
            server.sendall(commit)
            server.recv(1 << 16)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
