"""Forgetting names and items once their `--keep` has passed. Calls do it, as do workers."""

from reliq_store.features.steps import undos
from reliq_store.features.waits.waits import IS_NEEDED
from reliq_store.model import limits
from reliq_store.model.states import FINISHED
from reliq_store.model.times import micros
from reliq_store.policy.settings import FOREVER
from reliq_store.queue import queues, removal
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

_UNUSED = "NOT IN (SELECT queue FROM reliq_calls)"
_WITH_UNDOS = """SELECT 1 FROM reliq_messages AS dead JOIN reliq_steps ON message_id = id
                 WHERE dead.state = 'dead' AND queue = reliq_queues.name AND undo IS NOT NULL"""


def keep_of(view: Snapshot, queue: str) -> int | None:
    """None is for ever."""
    policy = view.queue_policy(queue)
    return None if policy.unknown or policy.keep == FOREVER else micros(policy.keep)


def remove_names(change: UnitOfWork, queue: str = "") -> bool:
    """A batch of those with a `--keep` of their own, or in this queue. True if there were any."""
    condition = """name >= 'retry ' AND name < 'retry!' AND state || '' = 'done' AND finished_at
        <= ? - coalesce(keep_for, CASE WHEN queue = ? THEN CAST(? AS BIGINT) END)"""
    return _remove(change, [condition], change.now, queue, keep_of(change, queue))


def remove_items(change: UnitOfWork, queue: str) -> bool:
    """A batch of a named map's, under its lock. True if there were any.

    Until a call has done all its items, those of the last input stay, so that it can be resumed.
    """
    query = "SELECT succeeded_at, listed_at FROM reliq_maps WHERE queue = ? AND script_id IS NULL"
    keep = keep_of(change, queue)
    for succeeded_at, listed_at in change.sql.rows(query, (queue,)) if keep is not None else ():
        kept_from = (listed_at or 0) if succeeded_at is None else limits.LARGEST_ID
        old = "AND queue = ? AND finished_at <= ? AND coalesce(listed_at, created_at) < ?"
        conditions = [f"{state} {old}" for state in queues.FINISHED]
        return _remove(change, conditions, queue, change.now - (keep or 0), kept_from)
    return False


def remove_all(change: UnitOfWork, queue: str, *, unless: str = "1 = 0") -> bool:
    """A batch of a caller's queue, but for those that meet a condition. True if there were any."""
    conditions = [f"{state} AND queue = ? AND NOT {unless}" for state in queues.FINISHED]
    return _remove(change, conditions, queue, spares=False)


def remove_from_maps(change: UnitOfWork) -> bool:
    """A batch of one named map's items, and the map with its last. True if there may be more."""
    query = f"SELECT queue, listed_at FROM reliq_maps WHERE script_id IS NULL AND queue {_UNUSED}"
    for queue, listed_at in sorted(change.sql.rows(query)):
        if _has_old(change, queue, listed_at or 0) and _lock_if_unused(change, queue):
            has_removed = remove_items(change, queue)
            if is_empty := queues.is_empty(change, queue):
                queues.drop(change, queue)
            if has_removed or is_empty:
                return True
    return False


def _has_old(view: Snapshot, queue: str, listed_at: int) -> bool:
    """Or is old itself, and has no items. So a map with nothing to delete is not locked."""
    if (keep := keep_of(view, queue)) is None:
        return False
    if listed_at <= view.now - keep and queues.is_empty(view, queue):
        return True
    query = (
        "SELECT 1 FROM reliq_messages WHERE state = '{}' AND queue = ? AND finished_at <= ? LIMIT 1"
    )
    return any(view.sql.value(query.format(state), (queue, view.now - keep)) for state in FINISHED)


def orphans(view: Snapshot, script_id: int | None = None) -> list[str]:
    """The queues of maps whose steps are gone or have become new work: all, or one script's."""
    whose = "IS NOT NULL" if script_id is None else f"= {script_id:d}"
    query = f"""SELECT queue, nonce FROM reliq_maps
                LEFT JOIN reliq_steps ON message_id = script_id AND position = step
                WHERE script_id {whose} AND queue {_UNUSED}"""
    if script_id is None:  # Format 2 kept the queue of a `retry` that had failed in a script.
        query += f""" UNION ALL SELECT name, NULL FROM reliq_queues
                     WHERE owner = 'retry' AND name {_UNUSED} AND NOT EXISTS ({_WITH_UNDOS})"""
    rows = view.sql.rows(query)
    return [
        queue
        for queue, nonce in rows
        if nonce is None or not queue.startswith(f"map/{nonce:016x}-")
    ]


def remove_orphans(change: UnitOfWork, script_id: int | None = None) -> bool:
    """A batch. True if there may be more."""
    for queue in orphans(change, script_id):
        if _lock_if_unused(change, queue):
            if not remove_all(change, queue):
                queues.drop(change, queue)
            return True
    return False


def _lock_if_unused(change: UnitOfWork, queue: str) -> bool:
    change.sql.lock([f"name {queue}"])
    return not change.sql.value("SELECT 1 FROM reliq_calls WHERE queue = ?", (queue,))


def _remove(
    change: UnitOfWork, conditions: list[str], *parameters: object, spares: bool = True
) -> bool:
    """It `spares` those that another message needs, and those whose undos hold back a new run."""
    unneeded = f"AND NOT {IS_NEEDED} AND NOT {undos.IS_BEING_UNDONE}" if spares else ""
    found = [
        row
        for condition in conditions
        for row in change.sql.rows(
            f"SELECT id, size FROM reliq_messages WHERE {condition} {unneeded} LIMIT ? FOR UPDATE",
            (*parameters, limits.BATCH // 2),
        )
    ]
    removal.remove(change, next(removal.portions(found, removal.BYTES_PER_COMMIT), []))
    return bool(found)
