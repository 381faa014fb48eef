"""Groups: messages that run one at a time, in order of arrival.

All but the head of a group are `blocked`, which keeps them out of the claim index. The column
`group_id` is unique in the store.
"""

from collections.abc import Sequence

from reliq_store.model.rows import MessageRow
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches


def group_id(queue: str, group: str) -> str:
    return f"{queue}\n{group}"  # No queue's name has a newline.


def take_places(change: UnitOfWork, group_ids: Sequence[str]) -> list[tuple[int, int]]:
    """The `place` and `blocked` of one arrival at the tail of each group, in order."""
    if not group_ids:
        return []
    distinct = list(set(group_ids))
    change.sql.lock(f"group {group_id}" for group_id in distinct)
    tails: dict[str, int | None] = dict(
        change.sql.rows(
            """SELECT given.value, (SELECT place FROM reliq_messages
                                    WHERE group_id = given.value AND place IS NOT NULL
                                    ORDER BY place DESC LIMIT 1)
               FROM unnest(?::text[]) AS given(value)""",
            (distinct,),
        )
    )
    places = []
    for group_id in group_ids:
        tail = tails[group_id] or 0
        tails[group_id] = tail + 1
        places.append((tail + 1, int(tail > 0)))
    return places


def join(change: UnitOfWork, messages: Sequence[MessageRow], queue: str | None = None) -> None:
    """Puts stored messages at the tails of their groups, in order, in `queue` or their own."""
    joined = [
        group_id(queue or m.queue, m.group_name) if m.group_name else str(m.group_id)
        for m in messages
    ]
    query = "UPDATE reliq_messages SET group_id = ?, place = ?, blocked = ? WHERE id = ?"
    for message, group, place in zip(messages, joined, take_places(change, joined), strict=True):
        leave(change, message)
        change.sql.run(query, (group, *place, message.id))


def leave(change: UnitOfWork, message: MessageRow) -> None:
    """Call it for a message that gives up its place, if it has one."""
    if message.group_id and message.place is not None:
        change.before_commit(_advance, message.group_id)


def _advance(change: UnitOfWork, shortened: list[str]) -> None:
    """Unblocks the new head of each group that a message has left."""
    group_ids = sorted(set(shortened))
    change.sql.lock(f"group {group_id}" for group_id in group_ids)
    for batch in batches(group_ids):
        heads = change.sql.rows(
            """SELECT (SELECT id FROM reliq_messages
                       WHERE group_id = given.value AND place IS NOT NULL ORDER BY place LIMIT 1)
               FROM unnest(?::text[]) AS given(value)""",
            (batch,),
        )
        if ids := [head for (head,) in heads if head is not None]:
            # A head that is already free is left alone, as its worker may have it locked.
            query = "UPDATE reliq_messages SET blocked = 0 WHERE id = ANY(?) AND blocked + 0 = 1"
            change.sql.run(query, (ids,))
        for group, (head,) in zip(batch, heads, strict=True):
            if head is not None:
                change.features.on_ready(change, group.partition("\n")[0], [head])


def head_of(view: Snapshot, group_id: str) -> int:
    query = """SELECT id FROM reliq_messages
               WHERE group_id = ? AND place IS NOT NULL ORDER BY place LIMIT 1"""
    return int(view.sql.value(query, (group_id,)))
