"""A connection that never waits for ever on a server that has stopped answering.

TCP's keepalives don't notice a frozen server or a stalled proxy, as the kernel still answers them.
A fixed deadline would cut off long statements. So after a silence the server is asked, on a second
connection, whether it is still working on this one's statement.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.pq.abc import PGconn, PGresult
from psycopg.waiting import Wait

T = TypeVar("T")

SILENCE_SECONDS = 5.0
_LAST_CHANCE_SECONDS = 0.5  # for an answer that was sent just as the server was asked


class NoAnswer(psycopg.OperationalError):
    def __str__(self) -> str:
        return "the server has stopped answering"


class Stalled(NoAnswer):
    def __str__(self) -> str:
        return "the connection has stalled"


class Connection(psycopg.Connection[tuple[Any, ...]]):
    diagnose: Callable[[], NoAnswer | None] = NoAnswer  # after a silence; None means wait on
    silence: float | None = None  # in place of SILENCE_SECONDS

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """psycopg does all its waiting here."""
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except NoAnswer:
            self.close()
            raise

    def _watched(self, exchange: PQGen[T]) -> PQGen[T]:
        silence = self.silence or SILENCE_SECONDS
        deadline = time.monotonic() + silence
        trouble: NoAnswer | None = None
        try:
            wanted = next(exchange)
            while True:
                # With nothing ready, psycopg still resumes this ten times a second.
                if ready := (yield wanted):
                    deadline, trouble = time.monotonic() + silence, None
                elif time.monotonic() >= deadline:
                    if trouble:
                        raise trouble
                    trouble = self.diagnose()
                    deadline = time.monotonic() + (_LAST_CHANCE_SECONDS if trouble else silence)
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def results(self) -> list[PGresult]:
        """Of what was sent through `pgconn`, whose own ways to wait have no deadline."""
        return self.wait(results(self.pgconn))


def results(wire: PGconn) -> PQGen[list[PGresult]]:
    while wire.flush():
        yield Wait.RW
        wire.consume_input()
    found: list[PGresult] = []
    while True:
        while wire.is_busy():
            if (yield Wait.R):
                wire.consume_input()
        if (result := wire.get_result()) is None:
            return found
        found.append(result)
