"""Wake-ups: each listener keeps a connection of its own on LISTEN, and writers NOTIFY."""

import time
from contextlib import suppress

import psycopg

from reliq_store.model.errors import ReliqError
from reliq_store.storage.backend import Notifier
from reliq_store.storage.postgres.server import Connection, Server

_RECONNECT_SECONDS = 1.0


class ListeningNotifier(Notifier):
    def __init__(self, server: Server, channel: str, own_name: str) -> None:
        self._server = server
        self._channel = channel
        self._own_name = own_name.encode()
        self._connection: Connection | None = None
        self._next_try = 0.0
        self._listen()

    def _listen(self) -> bool:
        if time.monotonic() < self._next_try:
            return False
        try:
            self._connection = self._server.connect()
            self._connection.execute(f"LISTEN {self._channel}")
        except (ReliqError, psycopg.Error):
            self.close()
        self._next_try = time.monotonic() + _RECONNECT_SECONDS
        return self._connection is not None

    def fileno(self) -> int | None:
        return self._connection.fileno() if self._connection else None

    def clear(self) -> bool:
        """A lost or new connection counts as a notification, as some may have been missed."""
        if self._connection is None:
            return self._listen()
        wire = self._connection.pgconn
        with suppress(psycopg.Error):
            wire.consume_input()
            senders = {sent.extra for sent in iter(wire.notifies, None)}
            return bool(senders - {self._own_name})
        self.close()
        self._listen()
        return True

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
