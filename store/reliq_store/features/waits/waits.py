"""What messages wait for: their parents, and the messages that their scripts await.

Each row of `reliq_waits` names a parent, or else a queue and a key. It is `open` until that has
happened, and then `met`, or `broken` if a parent that had to succeed did not. `wakeups` changes the
rows in the commit that satisfies them, and moves the waiting messages on.
"""

from collections.abc import Sequence
from itertools import product
from typing import Literal

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput, no_such_message
from reliq_store.model.rows import AWAITS_IN_USE, WAITS_IN_USE, MessageRow
from reliq_store.model.states import DONE, FINISHED, State
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.tuples import NamedTuple

WaitState = Literal["open", "met", "broken"]

DEPENDENCY = 0  # the `step` of the rows that `--needs` made
# For a query of `reliq_messages`.
IS_NEEDED = """EXISTS (
    SELECT 1 FROM reliq_waits JOIN reliq_messages AS child ON child.id = message_id
    WHERE parent_id = reliq_messages.id AND child.state NOT IN ('done', 'cancelled'))"""


class Need(NamedTuple):
    """Parents that stand alike."""

    parent_ids: list[int]
    must_succeed: int
    state: WaitState


class Parent(NamedTuple):
    id: int
    state: State | None  # None if it is gone
    fault: str | None


def state_given(parent: State | None, must_succeed: int) -> WaitState:
    """None is a parent that is gone without having succeeded, such as one that was rolled back."""
    if parent is not None and parent not in FINISHED:
        return "open"
    return "broken" if must_succeed and parent != DONE else "met"


def begin_use(change: UnitOfWork, *, for_queue: bool = False) -> None:
    """Call it before adding a row. Until a store has had one of a kind, no commit looks for any."""
    for name in (WAITS_IN_USE, AWAITS_IN_USE) if for_queue else (WAITS_IN_USE,):
        change.begin_use(name)


def look_up(change: UnitOfWork, parents: Sequence[tuple[int, bool]]) -> list[Need]:
    """Locks the parents, so that none finishes unnoticed before the rows are there."""
    begin_use(change)
    must_succeed = dict(parents)
    alike: dict[tuple[bool, State], list[int]] = {}
    for batch in batches(sorted(must_succeed)):
        query = "SELECT id, state FROM reliq_messages WHERE id = ANY(?) ORDER BY id FOR UPDATE"
        rows = change.sql.rows(query, (batch,))
        if len(rows) < len(batch):
            raise no_such_message(min(set(batch).difference(dict(rows))))
        for parent_id, state in rows:
            alike.setdefault((must_succeed[parent_id], state), []).append(parent_id)
    return [Need(ids, int(must), state_given(state, must)) for (must, state), ids in alike.items()]


def add(change: UnitOfWork, ids: Sequence[int], step: int, needs: Sequence[Need]) -> None:
    """The longer list of ids goes in as a list, which is quicker than as rows."""
    for parent_ids, must_succeed, state in needs:
        sides = [("message_id", ids), ("parent_id", parent_ids)]
        (fixed, few), (varying, many) = sorted(sides, key=lambda side: len(side[1]))
        query = f"""INSERT INTO reliq_waits ({varying}, {fixed}, step, must_succeed, state)
                    SELECT given.value, ?, ?, ?, '{state}'
                    FROM unnest(?::bigint[]) AS given(value)"""
        for each, batch in product(few, batches(many)):
            change.sql.run(query, (each, step, must_succeed, batch))


def check_count(messages: int, parents: int) -> None:
    if messages * parents > limits.MESSAGES_PER_ENQUEUE:
        cause = "the messages of one enqueue, times their parents, may be at most 1,000,000"
        raise InvalidInput(cause, remedy="let them need one message that needs the rest")


def in_state(view: Snapshot, ids: list[int], state: WaitState) -> dict[int, int]:
    """Those of the messages that have a dependency in this state, each with one such parent."""
    if not ids:
        return {}
    query = f"""SELECT id, (SELECT parent_id FROM reliq_waits
                            WHERE message_id = reliq_messages.id AND state = '{state}'
                            AND step = {DEPENDENCY} ORDER BY parent_id LIMIT 1)
                FROM reliq_messages WHERE id = ANY(?)"""
    return {child: parent for child, parent in view.sql.rows(query, (ids,)) if parent}


def unmet(view: Snapshot, ids: list[int]) -> dict[int, int]:
    return in_state(view, ids, "open") | in_state(view, ids, "broken")


def needed(view: Snapshot, ids: list[int]) -> set[int]:
    """Those that an unfinished or dead message needs or awaits, and so must not be deleted."""
    query = f"SELECT id FROM reliq_messages WHERE id = ANY(?) AND {IS_NEEDED}"
    return {message_id for (message_id,) in view.sql.rows(query, (ids,))}


def failed_parents(view: Snapshot, child: int) -> list[Parent]:
    """Those that are gone come first, as nothing can mend them."""
    query = f"""SELECT parent_id, parent.state, fault FROM reliq_waits
                LEFT JOIN reliq_messages AS parent ON parent.id = parent_id
                WHERE message_id = ? AND reliq_waits.state = 'broken' AND step = {DEPENDENCY}
                ORDER BY parent.id IS NOT NULL, parent_id"""
    return [Parent(*row) for row in view.sql.rows(query, (child,))]


def why_parents_forbid(change: UnitOfWork, messages: list[MessageRow]) -> dict[int, str]:
    """A message may go with the failed parents that it needs, but not without them."""
    going, reasons = {message.id for message in messages}, {}
    for child in sorted(in_state(change, sorted(going), "broken")):
        if failed := [p for p in failed_parents(change, child) if p.id not in going]:
            going.remove(child)
            way_on = "; replay that, or" if failed[0].state else ", which is gone;"
            reasons[child] = f"it needs message {failed[0].id}{way_on} --force runs it anyway"
    return reasons
