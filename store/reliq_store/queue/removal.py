"""Deleting messages, with all that belongs to them."""

from collections.abc import Iterable, Iterator

from reliq_store.model import limits
from reliq_store.queue import keys, losses
from reliq_store.storage.unit_of_work import T, UnitOfWork

# Freeing a body takes time in proportion to its size, and other writers wait meanwhile.
BYTES_PER_COMMIT = 64 << 20


def lock_removals(change: UnitOfWork) -> None:
    """Two that each deleted part of a run of messages would both leave its journal entry."""
    change.sql.lock(["removal"])


def remove(change: UnitOfWork, ids: list[int], *, keep_journal: bool = False) -> None:
    """Deletes up to a batch of locked messages that are finished or staged."""
    if not ids:
        return
    losses.record(change, ids)
    keys.release_kept(change, ids)
    change.sql.run("DELETE FROM reliq_messages WHERE id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_bodies WHERE id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_attempts WHERE message_id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_output WHERE message_id = ANY(?)", (ids,))
    change.sql.run("DELETE FROM reliq_old_bodies WHERE message_id = ANY(?)", (ids,))
    change.features.on_removed(change, ids, dropped=keep_journal)
    if keep_journal:
        return
    change.write_journal()
    for first, last in _neighbourhoods(sorted(ids)):
        # An entry for a run of messages goes with the last of them.
        # Those of messages that a rollback dropped go with their transaction instead.
        change.sql.run(
            """DELETE FROM reliq_journal WHERE first_id BETWEEN ? AND ? AND last_id >= ?
               AND NOT EXISTS (SELECT 1 FROM reliq_messages WHERE reliq_messages.id
                               BETWEEN reliq_journal.first_id AND reliq_journal.last_id)
               AND (event NOT IN ('stage', 'drop') OR coalesce(
                   (SELECT tx.state FROM reliq_transactions AS tx
                    WHERE tx.id = reliq_journal.tx_id), '') <> 'rolled-back')""",
            (first - limits.BATCH, last, first),
        )


def _neighbourhoods(ids: list[int]) -> list[list[int]]:
    spans = [[ids[0], ids[0]]]
    for message_id in ids:
        if message_id - spans[-1][1] > limits.BATCH:
            spans.append([message_id, message_id])
        spans[-1][1] = message_id
    return spans


def portions(sizes: Iterable[tuple[T, int]], most: int) -> Iterator[list[T]]:
    """Divides items, each given with a size, into lists of at most that total, or of one item."""
    items: list[T] = []
    total = 0
    for item, size in sizes:
        if items and total + size > most:
            yield items
            items, total = [], 0
        items.append(item)
        total += size
    if items:
        yield items
