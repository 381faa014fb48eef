"""What can go wrong. Each message is one line that gives the cause and, if it can, the remedy."""

from typing import Self


class ReliqError(Exception):
    """The base of every error that reliq raises on purpose."""

    def __init__(self, cause: str = "", *, remedy: str | None = None) -> None:
        super().__init__(f"{cause}; {remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy

    def within(self, place: str) -> Self:
        """The same error, saying where it arose."""
        return type(self)(f"{place}: {self.cause}", remedy=self.remedy)


class InvalidInput(ReliqError, ValueError):
    """A value or a combination of options is not acceptable. Nothing changed."""


class NotFound(ReliqError, LookupError):
    """No such message, queue, transaction or task."""


class Conflict(ReliqError):
    """A stale receipt, the wrong state, or an ack id in use. Nothing changed."""


class RolledBack(ReliqError):
    """The transaction was rolled back."""


class OutcomeUnknown(ReliqError):
    """The store was lost during a commit, so the write may or may not have happened."""


class Unavailable(ReliqError):
    """Nothing happened; try again later."""


class StoreFailure(ReliqError):
    """The store can't be used: it is damaged, full, read-only or of a newer format."""


class StoreGone(StoreFailure):
    """This process will never be able to use the store again, so it must not keep trying."""


class TaskFailed(ReliqError):
    """Another caller's run of the task, which this one waited for, failed."""


def no_such_message(message_id: object) -> NotFound:
    return NotFound(f"there is no message {message_id}", remedy="reliq list shows what there is")


# The store can't be written just now, and may be again soon.
STORE_TROUBLE = (Unavailable, StoreFailure, OutcomeUnknown)
