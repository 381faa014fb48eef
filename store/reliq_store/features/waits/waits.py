"""What messages wait for: their parents, and the messages that their scripts await.

Each row of `reliq_waits` names a parent, or else a queue and a key. It is `open` until that has
happened, and then `met`, or `broken` if a parent that had to succeed did not. `wakeups` changes the
rows in the commit that satisfies them, and moves the waiting messages on.

One change can reach any number of descendants, steps or undos. A commit does a bounded share, and
leaves the messages that it did not get through in `reliq_wakeups`, for the next sweep.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, product
from typing import Literal, NamedTuple

from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput, no_such_message
from reliq_store.model.rows import DATA_ROUTE, Columns, MessageRow
from reliq_store.model.states import (
    DONE,
    FINISHED,
    READY,
    SCHEDULED,
    SUSPENDED,
    WAITS_FOR_PARENTS,
    State,
)
from reliq_store.model.times import END_OF_TIME
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

with lazy.imports():
    from reliq_store.features.waits import answers, wakeups

WaitState = Literal["open", "met", "broken"]

DEPENDENCY = 0  # the `step` of the rows that `--needs` made
SHARE = 5 * limits.BATCH  # of one commit, in rows deleted or the like
# In `reliq_meta`: the store has had a wait, and one for a queue.
_IN_USE, _QUEUES_IN_USE = "waits", "awaits"
# For a query of `reliq_messages`.
IS_NEEDED = """EXISTS (
    SELECT 1 FROM reliq_waits JOIN reliq_messages AS child ON child.id = message_id
    WHERE parent_id = reliq_messages.id AND child.state NOT IN ('done', 'cancelled'))"""


class Need(NamedTuple):
    """Parents that stand alike."""

    parent_ids: list[int]
    must_succeed: int
    state: WaitState


def state_given(parent: State | None, must_succeed: int) -> WaitState:
    """None is a parent that is gone without having succeeded, such as one that was rolled back."""
    if parent is not None and parent not in FINISHED:
        return "open"
    return "broken" if must_succeed and parent != DONE else "met"


def begin_use(change: UnitOfWork, *, for_queue: bool = False) -> None:
    """Call it before adding a row. Until a store has had one of a kind, no commit looks for any."""
    for name in (_IN_USE, _QUEUES_IN_USE) if for_queue else (_IN_USE,):
        if name in change.sql.meta:
            continue
        change.sql.lock_format()  # This waits for the commits that will not look.
        query = "INSERT INTO reliq_meta VALUES (?, '1') ON CONFLICT DO NOTHING"
        change.sql.run(query, (name,))
        change.sql.meta = {**change.sql.meta, name: "1"}


def room(change: UnitOfWork) -> int:
    """What is left of this commit's share."""
    return max(0, SHARE - change.wakeups)


def postpone(change: UnitOfWork, ids: Iterable[int]) -> None:
    for batch in batches(sorted(ids)):
        query = """INSERT INTO reliq_wakeups (parent_id)
                   SELECT given.value FROM unnest(?::bigint[]) AS given(value)
                   WHERE TRUE ON CONFLICT DO NOTHING"""
        change.sql.run(query, (batch,))
        change.sql.notify()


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


def waiting_for_parents(due_at: int) -> Columns:
    return {"due_at": END_OF_TIME, "earliest_at": due_at, "reason": WAITS_FOR_PARENTS}


def on_waiting(change: UnitOfWork, ids: Sequence[int]) -> None:
    """Call it for messages that have begun to wait for parents, which may be dead already."""
    if ids:
        change.before_commit(_reconsider, ids)


def _reconsider(change: UnitOfWork, waiting: list[Sequence[int]]) -> None:
    for batch in batches([message_id for ids in waiting for message_id in ids]):
        wakeups.reconsider(change, change.locked(list(in_state(change, batch, "broken"))))


def on_moved(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    """Call it after a transition that may finish messages, delay them, or make them ready."""
    if _IN_USE in change.sql.meta:
        on_changed(change, [message.id for message in messages if message.state in FINISHED])
    if _QUEUES_IN_USE in change.sql.meta:
        if delayed := [m.id for m in messages if m.state == SCHEDULED and m.reason != SUSPENDED]:
            change.before_commit(_hand_on, delayed)
        ready = (m for m in messages if m.state == READY and m.lane == DATA_ROUTE)
        for queue, same_queue in groupby(ready, lambda message: message.queue):
            on_ready(change, queue, [message.id for message in same_queue])


def on_changed(change: UnitOfWork, ids: Sequence[int]) -> None:
    """Call it for messages that have finished, been replayed, or been dropped."""
    if _IN_USE in change.sql.meta and ids:
        change.before_commit(_pass_on, ids)


def on_ready(change: UnitOfWork, queue: str, ids: Sequence[int]) -> None:
    """Call it for messages that have become ready, or the head of their group."""
    if _QUEUES_IN_USE in change.sql.meta and ids:
        change.before_commit(_offer, (queue, ids))


def _pass_on(change: UnitOfWork, changed: list[Sequence[int]]) -> None:
    # For EXISTS, PostgreSQL reads the whole table if it was small when the plan was made.
    probe = """SELECT given.value FROM unnest(?::bigint[]) AS given(value) WHERE coalesce(
        (SELECT 1 FROM reliq_waits WHERE parent_id = given.value ORDER BY must_succeed LIMIT 1),
        (SELECT 1 FROM reliq_waits WHERE message_id = given.value AND step > 0
         ORDER BY step LIMIT 1)) = 1"""
    for batch in batches([message_id for ids in changed for message_id in ids]):
        if involved := [message_id for (message_id,) in change.sql.rows(probe, (batch,))]:
            wakeups.pass_on(change, involved)


def _hand_on(change: UnitOfWork, delayed: list[list[int]]) -> None:
    """A script that was woken for a message may have failed before it got that far."""
    probe = """SELECT queue, key FROM reliq_waits
               WHERE message_id = ANY(?) AND state = 'met' AND step > 0 AND queue || '' <> ''"""
    for batch in batches([message_id for ids in delayed for message_id in ids]):
        if untaken := change.sql.rows(probe, (batch,)):
            wakeups.wake_others(change, untaken)


def _offer(change: UnitOfWork, arrivals: list[tuple[str, Sequence[int]]]) -> None:
    by_queue: dict[str, list[int]] = {}
    for queue, ids in arrivals:
        by_queue.setdefault(queue, []).extend(ids)
    # A script that is suspending holds this alone, so one of the two commits sees the other.
    change.sql.lock(map(answers.lock_name, by_queue), shared=True)
    probe = """SELECT (SELECT 1 FROM reliq_waits WHERE queue = ? AND state = 'open' LIMIT 1),
                      (SELECT 1 FROM reliq_meta WHERE name = ?)"""
    for queue, ids in by_queue.items():
        is_awaited, has_cursor = change.sql.rows(probe, (queue, answers.CURSOR + queue))[0]
        if has_cursor:
            answers.on_arrival(change, queue, ids)
        if is_awaited:
            wakeups.offer(change, queue, ids)
