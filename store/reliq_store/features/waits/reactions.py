"""What a change to messages means for those that wait. All of it is done just before the commit."""

from collections.abc import Callable, Sequence
from itertools import groupby

from reliq_store import lazy
from reliq_store.features.waits import waits
from reliq_store.model.rows import AWAITS_IN_USE, DATA_ROUTE, MessageRow
from reliq_store.model.states import (
    FINISHED,
    READY,
    SCHEDULED,
    SUSPENDED,
    WAITS_FOR_PARENTS,
    Transition,
)
from reliq_store.storage.unit_of_work import UnitOfWork, batches

with lazy.imports():
    from reliq_store.features.waits import answers, wakeups


def lock_parents(
    change: UnitOfWork, parents: Sequence[tuple[int, bool]]
) -> tuple[bool, Callable[[Sequence[int]], None]]:
    needs, children = waits.look_up(change, parents), 0

    def add_children(ids: Sequence[int]) -> None:
        nonlocal children
        children += len(ids)
        waits.check_count(children, len(parents))
        waits.add(change, ids, waits.DEPENDENCY, needs)
        _on_waiting(change, ids if any(need.state == "broken" for need in needs) else ())

    return all(need.state == "met" for need in needs), add_children


def _on_waiting(change: UnitOfWork, ids: Sequence[int]) -> None:
    """For messages that have begun to wait for parents, which may be dead already."""
    if ids:
        change.before_commit(_reconsider, ids)


def _reconsider(change: UnitOfWork, waiting: list[Sequence[int]]) -> None:
    for batch in batches([message_id for ids in waiting for message_id in ids]):
        wakeups.reconsider(change, change.locked(list(waits.in_state(change, batch, "broken"))))


def on_moved(change: UnitOfWork, messages: Sequence[MessageRow], event: Transition) -> None:
    on_changed(change, [m.id for m in messages if m.state in FINISHED or event == "replay"])
    _on_waiting(change, [m.id for m in messages if m.reason == WAITS_FOR_PARENTS])
    if AWAITS_IN_USE in change.sql.meta:
        if delayed := [m.id for m in messages if m.state == SCHEDULED and m.reason != SUSPENDED]:
            change.before_commit(_hand_on, delayed)
        ready = (m for m in messages if m.state == READY and m.route == DATA_ROUTE)
        for queue, same_queue in groupby(ready, lambda message: message.queue):
            on_ready(change, queue, [message.id for message in same_queue])


def on_changed(change: UnitOfWork, ids: Sequence[int]) -> None:
    """For messages that have finished, been replayed, or been dropped."""
    if ids:
        change.before_commit(_pass_on, ids)


def on_ready(change: UnitOfWork, queue: str, ids: Sequence[int]) -> None:
    if ids:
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
