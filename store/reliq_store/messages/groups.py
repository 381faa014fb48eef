"""Lines: messages that run one at a time, in order of arrival.

All but the head of a line are `blocked`, which keeps them out of the claim index.
"""

from collections.abc import Sequence

from reliq_store.storage.unit_of_work import Change, Snapshot, batches


def of_group(queue: str, group: str) -> str:
    return f"{queue}\n{group}"  # No queue's name has a newline.


def take_places(change: Change, lines: Sequence[str]) -> list[tuple[int, int]]:
    """The `place` and `blocked` of one arrival at the tail of each line, in order."""
    if not lines:
        return []
    distinct = list(set(lines))
    change.sql.lock(f"line {line}" for line in distinct)
    tails: dict[str, int | None] = dict(
        change.sql.rows(
            """SELECT given.value, (SELECT place FROM reliq_messages
                                    WHERE line = given.value AND place IS NOT NULL
                                    ORDER BY place DESC LIMIT 1)
               FROM unnest(?::text[]) AS given(value)""",
            (distinct,),
        )
    )
    places = []
    for line in lines:
        tail = tails[line] or 0
        tails[line] = tail + 1
        places.append((tail + 1, int(tail > 0)))
    return places


def advance(change: Change) -> None:
    """Unblocks the new head of each line that a message has left."""
    if not change.shortened_lines:
        return
    lines, change.shortened_lines = sorted(change.shortened_lines), set()
    change.sql.lock(f"line {line}" for line in lines)
    for batch in batches(lines):
        heads = change.sql.rows(
            """SELECT (SELECT id FROM reliq_messages
                       WHERE line = given.value AND place IS NOT NULL ORDER BY place LIMIT 1)
               FROM unnest(?::text[]) AS given(value)""",
            (batch,),
        )
        if ids := [head for (head,) in heads if head is not None]:
            # A head that is already free is left alone, as its worker may have it locked.
            query = "UPDATE reliq_messages SET blocked = 0 WHERE id = ANY(?) AND blocked + 0 = 1"
            change.sql.run(query, (ids,))


def head_of(view: Snapshot, line: str) -> int:
    query = """SELECT id FROM reliq_messages
               WHERE line = ? AND place IS NOT NULL ORDER BY place LIMIT 1"""
    return int(view.sql.value(query, (line,)))
