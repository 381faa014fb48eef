"""What attempts print.

A running attempt's output is kept in pieces, in `reliq_output`. When the attempt ends, its row in
the history takes their place.
"""

from collections.abc import Iterable, Sequence
from typing import Final, Literal

from reliq_store.model.outcomes import CUT_MARK, RESPONSE_CUT_MARK, REST_CUT_MARK, Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.model.times import SECOND
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

Stream = Literal["stdout", "stderr"]
STDOUT: Final = "stdout"
STDERR: Final = "stderr"
STREAMS: Final[tuple[Stream, Stream]] = (STDOUT, STDERR)

_FIRST_PIECE = SECOND // 2  # No younger attempt has any, which spares most endings a query.
_OF_STREAM = "message_id = ? AND attempt = ? AND stream = ?"


class Excerpt(NamedTuple):
    """Consecutive bytes of a stream."""

    start: int = 0  # negative if reliq has put a note of its own first
    data: bytes = b""

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def is_cut(self) -> bool:
        return self.start > 0 or self.data.endswith((RESPONSE_CUT_MARK, REST_CUT_MARK))

    def last(self, count: int) -> "Excerpt":
        return self.after(self.end - count)

    def after(self, offset: int) -> "Excerpt":
        return self if offset <= self.start else Excerpt(offset, self.data[offset - self.start :])

    def stored(self) -> tuple[bytes, int | None]:
        """As the history has it: marked if it is cut, and with its end where that is no length."""
        if self.start > 0:
            return CUT_MARK + self.data, self.end
        return self.data, self.end if self.start else None

    @classmethod
    def from_stored(cls, data: bytes, end: int | None) -> "Excerpt":
        if end is None:
            return cls(0, data)
        data = data.removeprefix(CUT_MARK)
        return cls(end - len(data), data)


class Piece(NamedTuple):
    message: MessageRow  # as it was claimed
    stream: Stream
    excerpt: Excerpt
    limit: int
    shortened_by: int = 0  # by masking, in all of the stream so far


def excerpts_of(outcome: Outcome) -> tuple[Excerpt, Excerpt]:
    return Excerpt(outcome.offsets[0], outcome.stdout), Excerpt(outcome.offsets[1], outcome.stderr)


def append(change: UnitOfWork, pieces: Sequence[Piece]) -> None:
    """Passes over attempts that have ended. It may be repeated, with the same pieces or longer."""
    query = "SELECT id, state, token FROM reliq_messages WHERE id = ANY(?) ORDER BY id FOR UPDATE"
    current = change.sql.rows(query, ([piece.message.id for piece in pieces],))
    tokens = {message_id: token for message_id, state, token in current if state == RUNNING}
    rows = []
    for message, stream, excerpt, limit, shortened_by in pieces:
        if tokens.get(message.id) == message.token:
            key, excerpt = (message.id, message.attempts, stream), excerpt.last(limit)
            delete = f"DELETE FROM reliq_output WHERE {_OF_STREAM} AND"
            change.sql.run(f"{delete} start >= ?", (*key, excerpt.start))
            if (oldest := excerpt.end - limit) > 0:
                condition = "start < ? AND start + length(data) <= ?"
                change.sql.run(f"{delete} {condition}", (*key, oldest, oldest))
            rows.append((*key, *excerpt, shortened_by or None))
    columns = ("message_id", "attempt", "stream", "start", "data", "shortened_by")
    change.sql.insert("reliq_output", columns, rows)


def stdout_shortened_by(view: Snapshot, message_id: int, attempt: int) -> int:
    """How many bytes masking has taken out of a running attempt's pieces."""
    query = f"SELECT shortened_by FROM reliq_output WHERE {_OF_STREAM} ORDER BY start DESC LIMIT 1"
    return view.sql.value(query, (message_id, attempt, STDOUT)) or 0


def with_pieces(running: Iterable[MessageRow], now: int) -> dict[int, MessageRow]:
    """By id, those whose attempts are old enough to have any."""
    return {m.id: m for m in running if not 0 <= now - (m.started_at or now) < _FIRST_PIECE}


def take_pieces(change: UnitOfWork, ending: Iterable[MessageRow]) -> dict[int, list[Excerpt]]:
    """Deletes those of attempts that are ending. Returns each message's two streams."""
    old = with_pieces(ending, change.now)
    if not old:
        return {}
    query = "SELECT DISTINCT message_id FROM reliq_output WHERE message_id = ANY(?)"
    taken = {}
    for (message_id,) in change.sql.rows(query, (list(old),)):
        key = (message_id, old[message_id].attempts)
        taken[message_id] = [_joined_pieces(change, *key, stream) for stream in STREAMS]
        change.sql.run("DELETE FROM reliq_output WHERE message_id = ? AND attempt = ?", key)
    return taken


def read(
    view: Snapshot, message: MessageRow, attempt: int, stream: Stream, offset: int = 0
) -> Excerpt:
    """What is kept of a stream from this offset on, whether or not the attempt has ended."""
    query = f"SELECT {stream}, {stream}_size FROM reliq_attempts WHERE message_id=? AND attempt=?"
    rows = view.sql.rows(query, (message.id, attempt))
    if rows and rows[0][0]:
        found = Excerpt.from_stored(*rows[0])
    else:
        found = _joined_pieces(view, message.id, attempt, stream, offset)
        found = found.last(view.policy(message).output_limit) if found.data else found
    return found.after(offset) if offset else found


def _joined_pieces(
    view: Snapshot, message_id: int, attempt: int, stream: Stream, offset: int = 0
) -> Excerpt:
    key = (message_id, attempt, stream)
    first = f"SELECT coalesce(max(start), 0) FROM reliq_output WHERE {_OF_STREAM} AND start <= ?"
    query = f"""SELECT start, data FROM reliq_output
                WHERE {_OF_STREAM} AND start >= ({first}) ORDER BY start"""
    start, joined = 0, bytearray()
    for at, data in view.sql.rows(query, (*key, *key, offset)):
        if at != start + len(joined):
            start, joined = at, bytearray()
        joined += data
    return Excerpt(start, bytes(joined))
