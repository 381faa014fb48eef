"""Keeping a lease, and knowing by this process's own clock how long it is good for."""

from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import parse_duration

_SHORTEST_SECONDS = 0.1


def parse_lease(text: str) -> float:
    seconds = parse_duration(text)
    if seconds < _SHORTEST_SECONDS:
        raise InvalidInput("a lease under 100ms can't be renewed in time")
    return seconds


class Lease:
    """Its times are by the monotonic clock."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ends = self.renew_at = 0.0

    def end_if_granted(self, at: float) -> float:
        """When a command under a lease granted then must be dead, with time to spare."""
        return at + self.seconds * 0.9

    def granted(self, at: float) -> None:
        """`at` is when the commit that took or renewed it began."""
        self.ends = self.end_if_granted(at)
        self.renew_at = at + self.seconds / 3
