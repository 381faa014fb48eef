"""Moving waiting messages on: they become ready, die with a parent, or are revived with it."""

from collections import Counter
from collections.abc import Sequence

from reliq_store.features.waits import answers, waits
from reliq_store.features.waits.waits import DEPENDENCY, WaitState
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import (
    DEAD,
    DEPENDENCY_FAULT,
    FINISHED,
    READY,
    SCHEDULED,
    SUSPENDED,
    WAITS_FOR_PARENTS,
    State,
)
from reliq_store.queue import admission, chores
from reliq_store.queue.replay import replay
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.tuples import NamedTuple

_STATES: tuple[WaitState, ...] = ("open", "met", "broken")
# What counts against a commit's share.
_PER_GENERATION = 50
_PER_CHILD = 3


class _Update(NamedTuple):
    """A row's new state, and its key."""

    state: WaitState
    message_id: int
    step: int
    parent_id: int


def pass_on(change: UnitOfWork, ids: list[int]) -> None:
    """Brings the rows that name these messages in line with how they now stand."""
    query = "SELECT id, state FROM reliq_messages WHERE id = ANY(?) ORDER BY id FOR UPDATE"
    states: dict[int, State] = dict(change.sql.rows(query, (ids,)))
    stop_awaiting(change, [i for i in ids if states.get(i) in FINISHED])
    alike: dict[State | None, list[int]] = {}
    for parent_id in ids:
        alike.setdefault(states.get(parent_id), []).append(parent_id)
    outdated: list[_Update] = []
    for state, parent_ids in alike.items():
        room = _room_for_children(change) - len(outdated)
        found = _outdated(change, parent_ids, state, room + 1)
        outdated += found[:room]
        chores.postpone(change, "children", parent_ids if len(found) > room else ())
    change.effort += _PER_CHILD * len(outdated) + (_PER_GENERATION if outdated else 0)
    # Locked first, so that of two parents that finish at once, the second sees the first.
    children = change.locked(sorted({row.message_id for row in outdated}))
    _update(change, outdated)
    reconsider(change, children)
    awaits = {(row.message_id, row.step) for row in outdated if row.step != DEPENDENCY}
    over = {child for child, step in awaits if not has_open(change, child, step)}
    resume(change, [child for child in children if child.id in over])


def _room_for_children(change: UnitOfWork) -> int:
    return min(limits.BATCH, chores.room(change) // _PER_CHILD)


def _outdated(change: UnitOfWork, ids: list[int], parent: State | None, most: int) -> list[_Update]:
    """A range of the index for each other state, so that no row that is up to date is read."""
    # A parent that is gone may have been pruned after it succeeded, so what it met stays met.
    states = _STATES if parent else ("open",)
    ranges = [
        f"""SELECT '{wanted}', message_id, step, parent_id FROM reliq_waits
            WHERE parent_id = ANY(?) AND must_succeed = {must_succeed} AND state = '{state}'"""
        for must_succeed in (1, 0)
        for state in states
        if state != (wanted := waits.state_given(parent, must_succeed))
    ]
    rows = change.sql.rows(f"{' UNION ALL '.join(ranges)} LIMIT ?", (*[ids] * len(ranges), most))
    return [_Update(*row) for row in rows]


def _update(change: UnitOfWork, rows: Sequence[_Update]) -> None:
    query = "UPDATE reliq_waits SET state = ? WHERE message_id = ? AND step = ? AND parent_id = ?"
    for row in rows:
        change.sql.run(query, row)


def has_open(view: Snapshot, message_id: int, step: int) -> bool:
    query = "SELECT 1 FROM reliq_waits WHERE message_id = ? AND state = 'open' AND step = ? LIMIT 1"
    return bool(view.sql.value(query, (message_id, step)))


def reconsider(change: UnitOfWork, children: Sequence[MessageRow]) -> None:
    """For locked messages whose dependencies have changed."""
    waiting = [m for m in children if m.state == SCHEDULED and m.reason == WAITS_FOR_PARENTS]
    orphaned = [m for m in children if m.state == DEAD and m.fault == DEPENDENCY_FAULT]
    broken = waits.in_state(change, [m.id for m in (*waiting, *orphaned)], "broken")
    unfinished = waits.in_state(change, [m.id for m in waiting if m.id not in broken], "open")
    ready = [m for m in waiting if m.id not in broken and m.id not in unfinished]
    settle(change, [(m, _death(broken[m.id])) for m in waiting if m.id in broken])
    admission.release(change, ready)
    _revive(change, [m for m in orphaned if m.id not in broken])


def _revive(change: UnitOfWork, orphans: list[MessageRow]) -> None:
    """If one can't be, as when its key has been taken, its reason and the log say why."""
    refusals = dict(replay(change, orphans).skipped) if orphans else {}
    for message in (each for each in orphans if each.id in refusals):
        reason = f"it was not revived with its parents, as {refusals[message.id]}"
        if reason != message.reason:
            query = "UPDATE reliq_messages SET reason = ? WHERE id = ?"
            change.sql.run(query, (reason, message.id))
            change.log_messages("skip", message.queue, [message.id], DEAD, reason)


def _death(parent_id: int) -> Outcome:
    reason = f"it needs message {parent_id}, which did not succeed"
    return Outcome(outcomes.REJECTED, DEPENDENCY_FAULT, reason=reason)


def resume(change: UnitOfWork, messages: Sequence[MessageRow]) -> None:
    suspended = [m for m in messages if m.state == SCHEDULED and m.reason == SUSPENDED]
    change.move(suspended, "due", READY, due_at=change.now, reason=None)


def offer(change: UnitOfWork, queue: str, ids: Sequence[int]) -> None:
    """Wakes one script for each of these messages that one awaits."""
    for batch in batches(ids):
        query = """SELECT coalesce(key, '') FROM reliq_messages WHERE id = ANY(?)
                   AND state || '' = 'ready' AND route = '' AND blocked + 0 = 0"""
        for key, count in Counter(key for (key,) in change.sql.rows(query, (batch,))).items():
            _wake(change, queue, key, count)


def _wake(change: UnitOfWork, queue: str, key: str, most: int) -> None:
    """Only suspended scripts count: any other looks for itself, and may not do so for hours."""
    query = """SELECT message_id, step FROM reliq_waits
               WHERE queue = ? AND state = 'open' AND key = ?
               AND (SELECT reason FROM reliq_messages WHERE id = message_id) = ?
               ORDER BY message_id LIMIT ? FOR UPDATE"""
    rows = change.sql.rows(query, (queue, key, SUSPENDED, most))
    for row in rows:
        query = "UPDATE reliq_waits SET state = 'met' WHERE message_id = ? AND step = ?"
        change.sql.run(query, row)
    resume(change, change.locked([message_id for message_id, _ in rows]))


def stop_awaiting(change: UnitOfWork, ids: list[int], step: int | None = None) -> None:
    """A message that one of them was woken for, and has not taken, goes to the next in line."""
    steps = "step > ?" if step is None else "step = ?"
    rows = f"FROM reliq_waits WHERE message_id = ANY(?) AND {steps} AND queue || '' <> ''"
    key = (ids, step or DEPENDENCY)
    found = change.sql.rows(f"SELECT queue, key, state {rows} FOR UPDATE", key) if ids else []
    if found:
        change.sql.run(f"DELETE {rows}", key)
    wake_others(change, [(queue, key) for queue, key, state in found if state == "met"])


def wake_others(change: UnitOfWork, untaken: Sequence[tuple[str, str]]) -> None:
    """Given a queue and a key for each message that a script was woken for, and did not take."""
    for (queue, key), count in sorted(Counter(untaken).items()):
        if answers.next_answer(change, queue, key):
            _wake(change, queue, key, count)
