"""Blocking until something may have changed."""

import select
import time
from typing import Self

from reliq_store.storage.backend import Notifier
from reliq_store.storage.database import Database

POLL_SECONDS = 2.0  # in case a notification is lost
SHORTEST_SECONDS = 0.005  # keeps a waiter on a busy store from crowding its writers


class Waiter:
    """Paces a loop that looks at the store until a timeout, or for ever if that is None."""

    def __init__(self, database: Database, timeout: float | None) -> None:
        self._database = database
        self._deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        self._notifier: Notifier | None = None
        self._last_look = 0.0

    def pause(self, at_most: float | None = None) -> bool:
        """Sleeps until it is worth looking again. False once the time is up."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            return False
        if self._notifier is None:
            # Earlier commits went unheard, so the caller must look once more before any sleep.
            self._notifier = self._database.backend.notifier()
            return True
        time.sleep(max(0.0, self._last_look + SHORTEST_SECONDS - time.monotonic()))
        poller = select.poll()
        if (descriptor := self._notifier.fileno()) is not None:
            poller.register(descriptor, select.POLLIN)
        poller.poll(1000 * max(0, min(left, POLL_SECONDS, left if at_most is None else at_most)))
        self._notifier.clear()
        self._last_look = time.monotonic()
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._notifier is not None:
            self._notifier.close()
