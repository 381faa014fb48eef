"""Keeping a lease, and knowing by this process's own clock how long it is good for."""

import time
from collections.abc import Callable
from typing import TypeVar

from reliq_store.backends.base import PATIENCE_SECONDS
from reliq_store.database import Database
from reliq_store.errors import InvalidInput, OutcomeUnknown, StoreFailure, Unavailable
from reliq_store.times import parse_duration

T = TypeVar("T")

# The store can't be written just now, and may be again soon.
STORE_TROUBLE = (Unavailable, StoreFailure, OutcomeUnknown)
_SHORTEST_SECONDS = 0.1


def parse_lease(text: str) -> float:
    seconds = parse_duration(text)
    if seconds < _SHORTEST_SECONDS:
        raise InvalidInput("a lease under 100ms can't be renewed in time")
    return seconds


class Lease:
    """Call `granted` straight after each write that takes or renews it."""

    def __init__(self, database: Database, seconds: float) -> None:
        self.seconds = seconds
        self.ends = self.renew_at = 0.0
        self._database = database

    def end_of_latest(self) -> float:
        """When a command under a lease from the last write must be dead, with time to spare."""
        return self._database.write_began_at + self.seconds * 0.9

    def granted(self) -> None:
        self.ends = self.end_of_latest()
        self.renew_at = self._database.write_began_at + self.seconds / 3


def record_ending(write: Callable[[], T], what: str) -> T:
    """The work has happened, so its record is worth retrying, and "try again" would mislead."""
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return write()
        except STORE_TROUBLE as trouble:
            if time.monotonic() >= give_up_at:
                raise OutcomeUnknown(f"{what}, but that may not be recorded: {trouble}") from None
            time.sleep(0.25)
