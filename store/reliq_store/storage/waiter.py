"""Blocking until something may have changed."""

import os
import select
import time
from collections.abc import Callable
from typing import Self, TypeVar

from reliq_store.storage.backend import Notifier
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline, outlast

# Notifications can be lost, and SQLite's outbox sends none. With the look itself, under 2 seconds.
POLL_SECONDS = 1.8
SHORTEST_SECONDS = 0.005  # keeps a waiter on a busy store from crowding its writers

T = TypeVar("T")


class Waiter:
    """Paces a loop that looks at the store until a timeout, or for ever if that is None."""

    def __init__(self, database: Database, timeout: float | None) -> None:
        self._database = database
        self._deadline = Deadline(timeout)
        self._close_signal: int | None = None
        self._notifier: Notifier | None = None
        self._last_look = 0.0

    def pause(self, at_most: float | None = None, also: int | None = None) -> bool:
        """Sleeps until it is worth looking again. False once the time is up.

        `also` is a descriptor that ends the sleep. Raises StoreGone if the store is closed.
        """
        if self._deadline.left() == 0:
            return False
        if self._notifier is None or self._close_signal is None:
            self._close_signal = self._database.close_signal()
            # Earlier commits went unheard, so the caller must look once more before any sleep.
            self._notifier = self._database.backend.notifier()
            return True
        time.sleep(max(0.0, self._last_look + SHORTEST_SECONDS - time.monotonic()))
        poller = select.poll()
        poller.register(self._close_signal, select.POLLIN)
        for descriptor in (self._notifier.fileno(), also):
            if descriptor is not None:
                poller.register(descriptor, select.POLLIN)
        seconds = POLL_SECONDS if at_most is None else max(0, min(at_most, POLL_SECONDS))
        poller.poll(1000 * self._deadline.at_most(seconds))
        self._database.require_open(to_wait=True)
        self._notifier.clear()
        self._last_look = time.monotonic()
        return True

    def outlast(self, look: Callable[[], T]) -> T:
        """Repeats a look while the store is unavailable, until the time is up."""
        return outlast(look, self._deadline, self._database.listener.on_outage)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._notifier is not None:
            self._notifier.close()
        if self._close_signal is not None:
            os.close(self._close_signal)
