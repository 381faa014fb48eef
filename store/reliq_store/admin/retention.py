"""Deleting what has been kept long enough."""

from reliq_store import lazy
from reliq_store.features.calls import expiry
from reliq_store.features.variables import needs
from reliq_store.features.waits.waits import IS_NEEDED
from reliq_store.model import limits
from reliq_store.model.times import micros
from reliq_store.queue import losses, removal
from reliq_store.queue.queues import RETAINED, with_messages
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.history import runs
    from reliq_store.features.schedules import admin

# For the outcomes of transactions, and for journal entries that have nothing else to go with.
KEEP_RECORDS_SECONDS = 7 * 86400
_OF_CALLS = (expiry.remove_names, expiry.remove_from_maps, expiry.remove_orphans)


def apply_retention(change: UnitOfWork) -> bool:
    """Deletes one bounded batch of each kind. True if there may be more."""
    removal.lock_removals(change)
    has_more = False
    for remove in (_messages, *_OF_CALLS, forget_old_records):
        has_more |= remove(change)
    if change.sql.value("SELECT 1 FROM reliq_queues WHERE owner = 'schedule' LIMIT 1"):
        admin.drop_unused_queues(change)
    return has_more


def forget_old_records(change: UnitOfWork) -> bool:
    """Deletes a bounded batch of each kind but messages. True if there may be more."""
    removal.lock_removals(change)
    steps = (_transactions, _key_holds, _loose_entries, losses.forget_old, _unused_labels)
    more = [step(change) for step in steps]
    if not any(more):
        change.after_commit.append(needs.sweep)
    return any(more)


def _messages(change: UnitOfWork) -> bool:
    """A name lasts until its work has succeeded, so named work that has not is left alone."""
    found: list[tuple[int, int]] = []
    for queue in with_messages(change, RETAINED):
        keep = expiry.keep_of(change, queue)
        if keep is None or change.queue(queue).owner in ("map", "step"):
            continue
        for state in ("done", "cancelled"):
            query = f"""SELECT id, size FROM reliq_messages
                        WHERE state = '{state}' AND queue = ? AND finished_at <= ?
                        AND (state || '' = 'done' OR coalesce(name, '') = '') AND keep_for IS NULL
                        AND NOT {IS_NEEDED}
                        ORDER BY finished_at LIMIT ? FOR UPDATE SKIP LOCKED"""
            parameters = (queue, change.now - keep, limits.BATCH - len(found))
            found += change.sql.rows(query, parameters)
        if len(found) == limits.BATCH:
            break
    ids = next(removal.portions(found, removal.BYTES_PER_COMMIT), [])
    removal.remove(change, ids)
    return len(found) == limits.BATCH or len(ids) < len(found)


def _transactions(change: UnitOfWork) -> bool:
    # A session that expired keeps its transaction, whose outcome it has yet to report.
    found = change.sql.rows(
        """SELECT id, operations + 1 FROM reliq_transactions
           WHERE finished_at <= ? AND id NOT IN (SELECT tx_id FROM reliq_sessions)
           ORDER BY finished_at LIMIT ? FOR UPDATE SKIP LOCKED""",
        (change.now - micros(KEEP_RECORDS_SECONDS), limits.BATCH),
    )
    ids = next(removal.portions(found, 10 * limits.BATCH), [])
    if ids:
        change.sql.run("DELETE FROM reliq_transactions WHERE id = ANY(?)", (ids,))
        change.sql.run("DELETE FROM reliq_operations WHERE tx_id = ANY(?)", (ids,))
        # An entry about a message that is still there goes when the message does.
        change.sql.run(
            """DELETE FROM reliq_journal WHERE tx_id = ANY(?)
               AND NOT EXISTS (SELECT 1 FROM reliq_messages WHERE reliq_messages.id
                               BETWEEN reliq_journal.first_id AND reliq_journal.last_id)""",
            (ids,),
        )
    return len(found) == limits.BATCH or len(ids) < len(found)


def _unused_labels(change: UnitOfWork) -> bool:
    has_jobs = change.sql.value("SELECT 1 FROM reliq_jobs LIMIT 1")
    return bool(has_jobs) and runs.forget_unused(change)


def _key_holds(change: UnitOfWork) -> bool:
    deleted = change.sql.run(
        """DELETE FROM reliq_keys WHERE (queue, key) IN
           (SELECT queue, key FROM reliq_keys WHERE held_until <= ?
            ORDER BY held_until LIMIT ? FOR UPDATE SKIP LOCKED)""",
        (change.now, limits.BATCH),
    )
    return deleted == limits.BATCH


def _loose_entries(change: UnitOfWork) -> bool:
    deleted = change.sql.run(
        """DELETE FROM reliq_journal WHERE id IN
           (SELECT id FROM reliq_journal
            WHERE first_id IS NULL AND tx_id IS NULL AND task IS NULL AND at <= ?
            ORDER BY at LIMIT ?)""",
        (change.now - micros(KEEP_RECORDS_SECONDS), limits.BATCH),
    )
    return deleted == limits.BATCH
