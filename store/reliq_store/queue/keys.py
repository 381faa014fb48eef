"""The names that at most one unfinished message may have: keys, and ack ids."""

import re
from collections.abc import Sequence

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, DONE, State
from reliq_store.model.times import END_OF_TIME, micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.settings import AT_MOST_ONCE, EXACTLY_ONCE, FOREVER
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

LIVE = "finished_at IS NULL AND state <> 'staged'"
_WHILE_KEPT = END_OF_TIME - 1  # a hold that ends when its message is deleted


def reserve(change: UnitOfWork, queue: str, keys: list[str], ack_ids: list[str]) -> None:
    """Keeps other writers from deciding on these until the commit."""
    if keys or ack_ids:
        change.sql.lock([f"key {queue}\n{k}" for k in keys] + [f"ack {a}" for a in ack_ids])


def key_holders(view: Snapshot, queue: str, keys: list[str]) -> dict[str, int]:
    """The id of the message that has, or still holds, each of the keys that are taken."""
    if not keys:
        return {}
    # One statement, so that a message which finishes meanwhile is seen on one side or the other.
    found = view.sql.rows(
        f"""SELECT given.value, coalesce(
                (SELECT id FROM reliq_messages WHERE queue = ? AND key = given.value AND {LIVE}),
                (SELECT message_id FROM reliq_keys
                 WHERE queue = ? AND key = given.value AND held_until > ?))
            FROM unnest(?::text[]) AS given(value)""",
        (queue, queue, view.now, keys),
    )
    return {key: holder for key, holder in found if holder is not None}


def is_held_while_kept(message: MessageRow, policy: Policy, state: State) -> bool:
    """Whether, on finishing so, it is work that must not come twice, with no `key_for` to say."""
    if not message.key or policy.key_for is not None or "key_for" in policy.off:
        return False
    deliveries = (message.delivery, policy.delivery)
    if state == DEAD:  # It may have had its effect.
        return AT_MOST_ONCE in deliveries and message.attempts > 0
    return state == DONE and (AT_MOST_ONCE in deliveries or EXACTLY_ONCE in deliveries)


def hold_while_kept(change: UnitOfWork, endings: Sequence[tuple[MessageRow, State]]) -> None:
    """A success whose own transaction has staged a successor leaves its key to that."""
    query = "SELECT key FROM reliq_messages WHERE state = 'staged' AND queue = ? AND tx_id = ?"
    successors = {
        (queue, tx_id, key)
        for queue, tx_id in {(m.queue, m.tx_id or change.acting_for) for m, _ in endings}
        for (key,) in (change.sql.rows(query, (queue, tx_id)) if tx_id else ())
    }
    for message, state in endings:
        own = (message.queue, message.tx_id or change.acting_for, message.key)
        if state == DONE and own in successors:
            release_key(change, message)  # It may have been dead, and so held it already.
        else:
            _hold(change, message, _WHILE_KEPT)


def release_kept(change: UnitOfWork, ids: list[int]) -> None:
    """For messages that are about to be deleted."""
    # `+ 0` keeps the planner off the index of times, where all such holds are side by side.
    change.sql.run(
        f"""DELETE FROM reliq_keys WHERE held_until + 0 = {_WHILE_KEPT} AND (queue, key, message_id)
            IN (SELECT queue, key, id FROM reliq_messages WHERE id = ANY(?) AND key IS NOT NULL)""",
        (ids,),
    )


def hold_key(change: UnitOfWork, message: MessageRow, seconds: float) -> None:
    _hold(change, message, END_OF_TIME if seconds == FOREVER else change.now + micros(seconds))


def _hold(change: UnitOfWork, message: MessageRow, until: int) -> None:
    change.sql.run(
        """INSERT INTO reliq_keys (queue, key, message_id, held_until) VALUES (?, ?, ?, ?)
           ON CONFLICT (queue, key)
           DO UPDATE SET message_id = excluded.message_id, held_until = excluded.held_until""",
        (message.queue, message.key, message.id, until),
    )


def release_key(change: UnitOfWork, message: MessageRow) -> None:
    change.sql.run(
        "DELETE FROM reliq_keys WHERE queue = ? AND key = ? AND message_id = ?",
        (message.queue, message.key, message.id),
    )


def ack_id_holders(view: Snapshot, ack_ids: list[str]) -> dict[str, int]:
    if not ack_ids:
        return {}
    query = f"SELECT ack_id, id FROM reliq_messages WHERE ack_id = ANY(?) AND {LIVE}"
    holders: dict[str, int] = dict(view.sql.rows(query, (ack_ids,)))
    for ack_id in ack_ids:
        for message in _with_uid_as_ack_id(view, ack_id):
            if message.finished_at is None:
                holders[ack_id] = message.id
    return holders


def find_by_ack_id(view: Snapshot, ack_id: str) -> MessageRow | None:
    """The unfinished message with this ack id, else the latest that had it."""
    order = f"ORDER BY ({LIVE}) DESC, attempts > 0 DESC, id DESC LIMIT 1"
    found = [*view.messages(f"ack_id = ? {order}", (ack_id,)), *_with_uid_as_ack_id(view, ack_id)]
    return min(found, key=lambda message: message.finished_at is not None, default=None)


def _with_uid_as_ack_id(view: Snapshot, ack_id: str) -> Sequence[MessageRow]:
    uid = re.fullmatch(r"[0-9a-f]{16}-([0-9]{1,19})", ack_id)
    if not uid or int(uid[1]) > limits.LARGEST_ID:
        return ()
    return [m for m in view.messages("id = ?", (int(uid[1]),)) if m.uid == ack_id and not m.ack_id]
