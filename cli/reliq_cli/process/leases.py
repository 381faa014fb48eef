"""Keeping a lease, and knowing by this process's own clock how long it is good for."""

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
