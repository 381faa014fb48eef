"""Deleting what has been kept long enough."""

from reliq_store import limits
from reliq_store.change import Change
from reliq_store.messages.removal import remove
from reliq_store.policy.settings import FOREVER
from reliq_store.times import micros


def apply_retention(change: Change) -> bool:
    """Deletes one bounded batch. True if there may be more."""
    ids: list[int] = []
    for queue in change.all_queues():
        keep = change.queue_policy(queue.name).keep
        for state in ("done", "cancelled") if keep != FOREVER else ():
            query = f"""SELECT id FROM reliq_messages
                        WHERE state = '{state}' AND queue = ? AND finished_at <= ?
                        ORDER BY finished_at LIMIT ? FOR UPDATE SKIP LOCKED"""
            parameters = (queue.name, change.now - micros(keep), limits.BATCH - len(ids))
            ids += [found for (found,) in change.sql.rows(query, parameters)]
    remove(change, ids)
    return len(ids) == limits.BATCH
