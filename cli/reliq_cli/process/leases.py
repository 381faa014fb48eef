"""Keeping a lease, and knowing by this process's own clock how long it is good for."""

import time
from collections.abc import Sequence

from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import parse_duration
from reliq_store.storage.database import Database

_SHORTEST_SECONDS = 0.1


def parse_lease(text: str) -> float:
    seconds = parse_duration(text)
    if seconds < _SHORTEST_SECONDS:
        raise InvalidInput("a lease under 100ms can't be renewed in time")
    return seconds


class Lease:
    """Its times are by the monotonic clock."""

    def __init__(self, seconds: float, *tokens: int) -> None:
        self.tokens = list(tokens)  # under which the store knows it
        self.seconds = seconds
        self.ends = self.renew_at = 0.0

    def end_if_granted(self, at: float) -> float:
        """When a command under a lease granted then must be dead, with time to spare."""
        return at + self.seconds * 0.9

    def granted(self, at: float) -> None:
        """`at` is when the commit that took or renewed it began."""
        self.ends = self.end_if_granted(at)
        self.renew_at = at + self.seconds / 3

    @property
    def patience(self) -> float:
        """How long a write may wait, and still leave time to renew in another way."""
        return min(self.seconds / 10, 2.0)

    def renew_while_locked(self, database: Database, tokens: Sequence[int]) -> bool:
        """For when the store stays locked. True if the lease was renewed even so."""
        at = time.monotonic()
        if not (database.leave_renewal(tokens, self.seconds) and time.monotonic() < self.ends):
            return False
        self.granted(at)
        return True
