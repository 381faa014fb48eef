"""A connection that never waits for ever on a server that has stopped answering.

TCP's keepalives don't notice a frozen server or a stalled proxy, as the kernel still answers them.
A fixed deadline would cut off long statements. So after a silence the server is asked, on a second
connection, whether it is still working on this one's statement.
"""

import select
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult
from psycopg.waiting import Ready, Wait

T = TypeVar("T")

SILENCE_SECONDS = 5.0
_LAST_CHANCE_SECONDS = 0.5  # for an answer that was sent just as the server was asked
_CANCEL_SECONDS = 2.0
POLL_EVENTS = {
    Wait.R: select.POLLIN,
    Wait.W: select.POLLOUT,
    Wait.RW: select.POLLIN | select.POLLOUT,
}


class NoAnswer(psycopg.OperationalError):
    def __str__(self) -> str:
        return "the server has stopped answering"


class Stalled(NoAnswer):
    def __str__(self) -> str:
        return "the connection has stalled"


class Connection(psycopg.Connection[tuple[Any, ...]]):
    diagnose: Callable[[], NoAnswer | None] = NoAnswer  # after a silence; None means wait on
    silence: float | None = None  # in place of SILENCE_SECONDS
    is_direct = False  # and not through a pooler

    def wait(self, gen: PQGen[T], *_: Any, **__: Any) -> T:
        """psycopg does all its waiting here. Its own loop has no deadline in older versions."""
        try:
            return self._complete(gen)
        except (KeyboardInterrupt, SystemExit):
            if self.pgconn.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                with suppress(psycopg.Error):
                    self.cancel_safe(timeout=_CANCEL_SECONDS)
                    self._complete(gen)
            raise

    def _complete(self, exchange: PQGen[T]) -> T:
        try:
            wanted = next(exchange)
            while True:
                wanted = exchange.send(self._until_ready(wanted))
        except StopIteration as end:
            result: T = end.value
            return result
        except psycopg.Error:
            # Left to the garbage collector, its clean-up would fail there, and print a traceback.
            with suppress(psycopg.Error, RuntimeError):
                exchange.close()
            raise

    def _until_ready(self, wanted: Wait) -> int:
        poller = select.poll()
        poller.register(self.pgconn.socket, POLL_EVENTS[wanted])
        trouble: NoAnswer | None = None
        silence = self.silence or SILENCE_SECONDS
        while not (found := poller.poll(1000 * (_LAST_CHANCE_SECONDS if trouble else silence))):
            if trouble:
                self.close()
                raise trouble
            trouble = self.diagnose()
        events = found[0][1]
        # An error counts as readable, so that libpq finds and reports it.
        readable = Ready.R if events & ~select.POLLOUT else 0
        return readable | (Ready.W if events & select.POLLOUT else 0)

    def results(self) -> list[PGresult]:
        """Of what was sent through `pgconn`, whose own ways to wait have no deadline."""
        return self.wait(results(self.pgconn))


def results(wire: PGconn) -> PQGen[list[PGresult]]:
    while wire.flush():
        yield Wait.RW
        wire.consume_input()
    found: list[PGresult] = []
    while True:
        try:
            while wire.is_busy():
                if (yield Wait.R):
                    wire.consume_input()
        except psycopg.OperationalError:
            if found and found[-1].status == psycopg.pq.ExecStatus.FATAL_ERROR:
                return found  # The server has said why it hung up.
            raise
        if (result := wire.get_result()) is None:
            return found
        found.append(result)
