"""Deleting messages, with all that belongs to them."""

from reliq_store import limits
from reliq_store.change import Change


def remove(change: Change, ids: list[int], *, keep_journal: bool = False) -> None:
    """Deletes up to a batch of locked messages that are finished or staged."""
    if not ids:
        return
    change.sql.run("DELETE FROM reliq_messages WHERE id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_bodies WHERE id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_attempts WHERE message_id = ANY(?)", (ids,))
    if keep_journal:
        return
    change.write_journal()
    for first, last in _neighbourhoods(sorted(ids)):
        # An entry for a run of messages goes with the last of them.
        change.sql.run(
            """DELETE FROM reliq_journal WHERE first_id BETWEEN ? AND ? AND last_id >= ?
               AND NOT EXISTS (SELECT 1 FROM reliq_messages WHERE reliq_messages.id
                               BETWEEN reliq_journal.first_id AND reliq_journal.last_id)""",
            (first - limits.BATCH, last, first),
        )


def _neighbourhoods(ids: list[int]) -> list[list[int]]:
    spans = [[ids[0], ids[0]]]
    for message_id in ids:
        if message_id - spans[-1][1] > limits.BATCH:
            spans.append([message_id, message_id])
        spans[-1][1] = message_id
    return spans
