"""A running attempt's output, on its way to the store."""

import time
from collections.abc import Iterable, Sequence

from reliq_cli.process.masking import Masking
from reliq_cli.process.tail import Tail
from reliq_store import lazy
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.rows import MessageRow
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_store.queue import output

# With the tenth of a second that a process takes to pass it on, it is there within a second.
# Yet an attempt that is quicker than that costs no commit.
_FIRST_SECONDS = 0.85
_LATER_SECONDS = 0.4
_PATIENCE_SECONDS = 0.02  # Renewing a lease matters more.
_NEVER = float("inf")


class LiveOutput:
    def __init__(self, message: MessageRow, limit: int, masking: Masking) -> None:
        self.message = message
        self.masking = masking
        self._masked = Tail(limit), Tail(limit)
        self.tails = Tail(limit), Tail(limit)  # stdout and stderr
        self.due_at = _NEVER
        self.is_long = False  # It has outlasted the first wait.

    def add(
        self,
        descriptor: int,
        data: bytes,
        start: int | None = None,
        announced: Sequence[bytes] = (),
    ) -> None:
        """`announced` is for data that comes with gaps: it is that of the stream's first Tail."""
        tail = self.tails[descriptor - 1]
        tail.add(data, start)
        self.masking.announce(descriptor, announced or tail.announced)
        if self.due_at == _NEVER:
            self.due_at = time.monotonic() + (_LATER_SECONDS if self.is_long else _FIRST_SECONDS)

    def pieces(self) -> "list[output.Piece]":
        """All that has not been saved, and is known to hold no secret."""
        for descriptor, tail, masked in zip((1, 2), self.tails, self._masked, strict=True):
            if tail.has_news:
                start, data = self.masking.news(descriptor, tail)
                masked.add(data, start)
        return [
            output.Piece(
                self.message,
                stream,
                output.Excerpt(*masked.news()),
                masked.limit,
                shortened_by=tail.passed_on - masked.end,
            )
            for stream, tail, masked in zip(output.STREAMS, self.tails, self._masked, strict=True)
            if masked.has_news
        ]

    def note_saved(self) -> None:
        self.due_at = _NEVER
        self._masked = Tail(self.tails[0].limit), Tail(self.tails[1].limit)


def save(database: Database, outputs: Iterable[LiveOutput]) -> None:
    """If any is due, one commit takes it, and with it the news of the other long attempts."""
    now = time.monotonic()
    ready = [o for o in outputs if o.due_at <= now or (o.is_long and o.due_at < _NEVER)]
    if all(each.due_at > now for each in ready):
        return
    for each in ready:
        each.is_long, each.due_at = True, now + _LATER_SECONDS
    try:
        pieces = [piece for each in ready for piece in each.pieces()]
        database.commit(lambda change: output.append(change, pieces), patience=_PATIENCE_SECONDS)
    except (*STORE_TROUBLE, OSError, MemoryError):
        return  # The next try has all of it, and so has the attempt's ending.
    for each in ready:
        each.note_saved()
