"""A few of a message's attempts, with only the end of what each printed."""

from reliq_store.model.rows import MessageRow
from reliq_store.model.states import IN_PROGRESS
from reliq_store.queue import history, output
from reliq_store.queue.history import AttemptRow
from reliq_store.queue.output import STREAMS, Excerpt, Stream
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

_COLUMNS = ", ".join("NULL" if name in STREAMS else name for name in AttemptRow._fields)


class Attempt(NamedTuple):
    row: AttemptRow  # without its output
    tails: dict[Stream, Excerpt]


def newest(
    view: Snapshot, message: MessageRow, last: int, most: int, sizes: tuple[int, int]
) -> list[Attempt]:
    """From attempt `last` back. The first gets the first size of tail, and the rest the second."""
    query = f"""SELECT {_COLUMNS} FROM reliq_attempts
                WHERE message_id = ? AND attempt <= ? ORDER BY attempt DESC LIMIT ?"""
    rows = [AttemptRow(*row) for row in view.sql.rows(query, (message.id, last, most))]
    if message.state in IN_PROGRESS and message.started_at is not None and last >= message.attempts:
        ongoing = history.ongoing_attempt(view, message)._replace(stdout=None, stderr=None)
        rows = [ongoing, *rows[: most - 1]]
    return [
        Attempt(
            row,
            {s: output.read(view, message, row.attempt, s).last(sizes[n > 0]) for s in STREAMS},
        )
        for n, row in enumerate(rows)
    ]
