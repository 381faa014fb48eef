"""Waiting for a store that can't be used just now."""

import time
from collections.abc import Callable
from typing import TypeVar

from reliq_store.model.errors import (
    STORE_TROUBLE,
    OutcomeUnknown,
    ReliqError,
    StoreFailure,
    StoreGone,
    Unavailable,
)
from reliq_store.storage.backend import PATIENCE_SECONDS, Busy

T = TypeVar("T")
_LONGEST_PAUSE = 0.5
_NEVER = float("inf")


class Deadline:
    """The end of a timeout. With None, there is no end."""

    def __init__(self, timeout: float | None) -> None:
        self._at = None if timeout is None else time.monotonic() + timeout

    def left(self) -> float | None:
        return None if self._at is None else max(0.0, self._at - time.monotonic())

    def at_most(self, seconds: float) -> float:
        left = self.left()
        return seconds if left is None else min(seconds, left)


class Outage:
    """A run of tries that failed. An event loop, which can't block in `outlast`, keeps its own."""

    def __init__(self, error: ReliqError) -> None:
        self.error = error
        self._since = self._stalled_since = time.monotonic()

    def note(self, error: ReliqError) -> None:
        self.error = error
        if isinstance(error, Busy):
            self._stalled_since = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._since

    @property
    def is_hopeless(self) -> bool:
        """Another's long write is never a reason to give up, while that makes progress."""
        return time.monotonic() - self._stalled_since >= PATIENCE_SECONDS

    def pause(self, lease: float = _NEVER) -> float:
        """Seconds until the next try. Several tries fit in a lease, so that it can be renewed."""
        return min(0.02 + self.seconds / 4, _LONGEST_PAUSE, lease / 10)


def outlast(
    attempt: Callable[[], T],
    deadline: Deadline | None,
    tell: Callable[[ReliqError], None] | None = None,
    *,
    repeats: bool = False,
    lease: float = _NEVER,
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Tries again while the store is unavailable, and then raises its last error.

    It goes on until the deadline, or without one until the outage is hopeless. An attempt that
    `repeats` safely is also made again after a lost commit, and for a while after a full disk.
    """
    outage, troubles = None, STORE_TROUBLE if repeats else Unavailable
    while True:
        try:
            return attempt()
        except troubles as error:
            outage = outage or Outage(error)
            outage.note(error)
            may_give_up = deadline is None or isinstance(error, StoreFailure)
            is_over = (may_give_up and outage.is_hopeless) or (deadline and deadline.left() == 0)
            if is_over or isinstance(error, StoreGone):
                raise
            if tell and outage.seconds >= (_LONGEST_PAUSE if repeats else 0):
                tell(error)
                tell = None
            sleep(deadline.at_most(outage.pause(lease)) if deadline else outage.pause(lease))


def record_ending(write: Callable[[], T], what: str, lease: float = _NEVER) -> T:
    """The work has happened, so its record is worth retrying, and "try again" would mislead."""
    try:
        return outlast(write, None, repeats=True, lease=lease)
    except STORE_TROUBLE as trouble:
        raise OutcomeUnknown(f"{what}, but that may not be recorded: {trouble}") from None
