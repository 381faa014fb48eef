"""Finding the message that an await takes.

An index of the messages with no key would slow every enqueue, so an await without a key reads its
queue in claim order. To pass a backlog of keyed messages only once, it leaves a cursor in
`reliq_meta`: no claimable message up to there lacks a key. One that arrives there drops the cursor.
"""

from collections.abc import Sequence
from typing import Any

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.queue.keys import LIVE
from reliq_store.queue.queues import CLAIMABLE
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

BACKLOG = 200  # fewer keyed messages than this are not worth a cursor
CURSOR = "await "  # and the queue: its name in `reliq_meta`
_IN_QUEUE = "queue = ? AND route = ''"
_UNEXPIRED = f"coalesce(expires_at, {limits.LARGEST_ID}) > ?"
# With all the index's columns, so that the planner does not go by id instead.
_CLAIM_ORDER = "ORDER BY priority DESC, id, due_at"


def lock_name(queue: str) -> str:
    """Arrivals share this lock. Whoever must not miss one holds it alone."""
    return f"await {queue}"


def next_answer(view: Snapshot, queue: str, key: str, locking: str = "") -> MessageRow | None:
    """An empty key means a message that has none."""
    if key:
        ready = f"key = ? AND {LIVE} AND state || '' = 'ready' AND blocked + 0 = 0"
        condition = f"{_IN_QUEUE} AND {_UNEXPIRED} AND {ready} {locking}"
        return next(iter(view.messages(condition, (queue, view.now, key))), None)
    for span, values in _past_cursor(view, queue):
        condition = f"{span} AND key IS NULL AND {_UNEXPIRED} {_CLAIM_ORDER} LIMIT 1 {locking}"
        if found := view.messages(condition, (*values, view.now)):
            return found[0]
    return None


def _cursor(view: Snapshot, queue: str) -> tuple[int, int] | None:
    """A priority and an id."""
    text = view.sql.value("SELECT value FROM reliq_meta WHERE name = ?", (CURSOR + queue,))
    priority, _, message_id = (text or "").partition(" ")
    return (int(priority), int(message_id)) if text else None


def _past_cursor(view: Snapshot, queue: str) -> list[tuple[str, tuple[object, ...]]]:
    """Conditions that are each one range of the claim index, with their parameters."""
    claimable = f"{_IN_QUEUE} AND {CLAIMABLE}"
    if (cursor := _cursor(view, queue)) is None:
        return [(claimable, (queue,))]
    return [
        (f"{claimable} AND priority = ? AND id > ?", (queue, *cursor)),
        (f"{claimable} AND priority < ?", (queue, cursor[0])),
    ]


def _next_claimable(view: Snapshot, queue: str, condition: str, most: int) -> list[Any]:
    rows: list[Any] = []
    for span, values in _past_cursor(view, queue):
        query = f"""SELECT priority, id, key FROM reliq_messages
                    WHERE {span} AND {condition} {_CLAIM_ORDER} LIMIT ?"""
        rows += view.sql.rows(query, (*values, most - len(rows)))
    return rows


def pass_keyed(change: UnitOfWork, queue: str) -> None:
    """Moves the cursor past any backlog of keyed messages."""
    ahead = _next_claimable(change, queue, "TRUE", BACKLOG)
    if sum(key is not None for _, _, key in ahead) < BACKLOG:
        return
    if not change.sql.try_lock(lock_name(queue)):
        return
    last = f"""SELECT priority, id FROM reliq_messages WHERE {_IN_QUEUE} AND {CLAIMABLE}
               ORDER BY priority, id DESC LIMIT 1"""
    unkeyed = _next_claimable(change, queue, "key IS NULL", 1)
    before_it = [(priority, first - 1) for priority, first, _ in unkeyed]
    for priority, message_id in before_it or change.sql.rows(last, (queue,)):
        drop_cursor(change, queue)
        row = (CURSOR + queue, f"{priority} {message_id}")
        change.sql.insert("reliq_meta", ("name", "value"), [row])


def on_arrival(change: UnitOfWork, queue: str, ids: Sequence[int]) -> None:
    """Call it, holding the lock, for messages that may have become claimable."""
    if cursor := _cursor(change, queue):
        query = """SELECT 1 FROM reliq_messages WHERE id = ANY(?) AND coalesce(key, '') = ''
                   AND (priority > ? OR (priority = ? AND id + 0 <= ?)) LIMIT 1"""
        if any(change.sql.value(query, (batch, cursor[0], *cursor)) for batch in batches(ids)):
            drop_cursor(change, queue)


def drop_cursor(change: UnitOfWork, queue: str) -> None:
    change.sql.run("DELETE FROM reliq_meta WHERE name = ?", (CURSOR + queue,))


def drop_cursors(change: UnitOfWork) -> None:
    change.sql.run("DELETE FROM reliq_meta WHERE name LIKE ?", (CURSOR + "%",))
