"""Wake-ups: each listener keeps a connection of its own on LISTEN, and writers NOTIFY."""

import select
import time
from collections.abc import Callable
from contextlib import suppress

import psycopg
from psycopg import pq
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn
from psycopg.waiting import Ready, Wait

from reliq_store.storage import topics
from reliq_store.storage.backend import Notifier
from reliq_store.storage.postgres.connection import POLL_EVENTS, results
from reliq_store.tuples import NamedTuple

_RECONNECT_SECONDS = 1.0
_CONNECT_SECONDS = 10.0
_BLOCK_SECONDS = 0.2  # once in each attempt to connect; later calls only take what is ready


class Subscription(NamedTuple):
    conninfo: str  # with the server's address, so that no name has to be looked up
    channel: str
    # A pooler would leave LISTEN on a connection that it then lends to other clients.
    is_direct: bool


class ListeningNotifier(Notifier):
    """It follows `wanted`, which changes after a switchover or a restore."""

    def __init__(
        self, wanted: Callable[[], Subscription], own_name: str, wanted_topics: int
    ) -> None:
        self._wanted = wanted
        self._own_name = own_name
        self._topics = wanted_topics
        self._subscription = wanted()
        self._wire: PGconn | None = None
        self._connecting: PQGen[None] | None = None
        self._awaited = Wait.W
        self._tried_at = -float("inf")
        self.clear()

    def fileno(self) -> int | None:
        return self._wire.socket if self._wire and self._awaited == Wait.R else None

    def clear(self) -> bool:
        """A lost or new connection counts as a notification, as some may have been missed."""
        was_listening = self._wire is not None and self._connecting is None
        with suppress(psycopg.Error):
            if self._wire is None:
                return self._connect()
            if self._subscription == self._wanted():
                return self._take(self._wire) if was_listening else self._advance(0)
        self.close()
        return was_listening

    def _take(self, wire: PGconn) -> bool:
        wire.consume_input()
        labels = {sent.extra.decode(errors="replace") for sent in iter(wire.notifies, None)}
        return any(
            sender != self._own_name and concerned & self._topics
            for sender, concerned in map(topics.parse_label, labels)
        )

    def _connect(self) -> bool:
        if time.monotonic() < self._tried_at + _RECONNECT_SECONDS:
            return False
        self._tried_at = time.monotonic()
        self._subscription = self._wanted()
        if not self._subscription.is_direct:
            return False
        self._wire = pq.PGconn.connect_start(self._subscription.conninfo.encode())
        self._connecting = _listen(self._wire, self._subscription.channel)
        self._awaited = Wait(next(self._connecting))
        return self._advance(_BLOCK_SECONDS)

    def _advance(self, seconds: float) -> bool:
        """Goes on connecting for at most that long. True once it listens."""
        deadline = time.monotonic() + seconds
        while self._wire and self._connecting:
            poller = select.poll()
            poller.register(self._wire.socket, POLL_EVENTS[self._awaited])
            if not poller.poll(1000 * max(0, deadline - time.monotonic())):
                if time.monotonic() > self._tried_at + _CONNECT_SECONDS:
                    self.close()
                return False
            try:
                self._awaited = Wait(self._connecting.send(Ready(self._awaited)))
            except StopIteration:
                self._connecting, self._awaited = None, Wait.R
        return True

    def close(self) -> None:
        if self._wire is not None:
            self._wire.finish()
        self._wire = self._connecting = None


def _listen(wire: PGconn, channel: str) -> PQGen[None]:
    status: int = pq.PollingStatus.WRITING
    while status != pq.PollingStatus.OK:
        if status == pq.PollingStatus.FAILED:
            raise psycopg.OperationalError("can't connect")
        yield Wait.R if status == pq.PollingStatus.READING else Wait.W
        status = wire.connect_poll()
    wire.nonblocking = 1
    wire.send_query(f"LISTEN {channel}".encode())
    answers = yield from results(wire)
    if any(answer.status != pq.ExecStatus.COMMAND_OK for answer in answers):
        raise psycopg.OperationalError("can't listen")
