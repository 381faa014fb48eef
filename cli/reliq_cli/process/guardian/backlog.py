"""Commands that wait in the guardian, so that one starts the moment that another ends."""

import time
from collections import deque
from collections.abc import Iterator

from reliq_cli.process.spawning import LONGEST_UNRECORDED_SECONDS, NEVER, Spawn

# Commands have turned slow. What waits goes back, where a pause or a due retry can come before it.
_LONGEST_WAIT_SECONDS = 0.25


class Backlog:
    """It holds the spawns that have `slots`, by job number, and lets them start in order."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Spawn, float]] = deque()  # each with when it came
        self.lease_ends: dict[int, float] = {}  # of those that wait
        self._running: set[int] = set()
        self._exits = 0  # of any job
        self._unrecorded: list[tuple[int, float]] = []  # an exit's number, and its time

    def add(self, number: int, spawn: Spawn, lease_ends: float) -> None:
        self._waiting.append((number, spawn, time.monotonic()))
        self.lease_ends[number] = lease_ends

    def note_exit(self, number: int) -> None:
        self._exits += 1
        if number in self._running:
            self._running.remove(number)
            # What ends during a slow commit counts from its end, or each would cost a second one.
            at = NEVER if self._is_held_up() else time.monotonic()
            self._unrecorded.append((self._exits, at))

    def note_recorded(self, exits: int) -> None:
        """The first so many that reliq was told of are in the store."""
        now = time.monotonic()
        self._unrecorded = [(n, min(at, now)) for n, at in self._unrecorded if n > exits]

    def _is_held_up(self) -> bool:
        """While reliq is suspended or its store is down, no more work is put at risk."""
        since = self._unrecorded[0][1] if self._unrecorded else NEVER
        return time.monotonic() >= since + LONGEST_UNRECORDED_SECONDS

    def startable(self) -> Iterator[tuple[int, Spawn, float]]:
        """Takes those that have a slot, each with its lease's end."""
        waiting = self._waiting
        while waiting and len(self._running) < waiting[0][1].slots and not self._is_held_up():
            number, spawn, _ = waiting.popleft()
            self._running.add(number)
            yield number, spawn, self.lease_ends.pop(number)

    @property
    def has_plenty(self) -> bool:
        """So that reliq need not hear of an exit at once."""
        waiting = self._waiting
        return bool(waiting) and len(waiting) > waiting[0][1].slots and not self._is_held_up()

    @property
    def stale_at(self) -> float:
        return self._waiting[0][2] + _LONGEST_WAIT_SECONDS if self._waiting else NEVER

    def clear(self) -> list[int]:
        """Returns the jobs that now never start."""
        numbers = list(self.lease_ends)
        self._waiting.clear()
        self.lease_ends.clear()
        return numbers
