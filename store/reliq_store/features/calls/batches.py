"""Items of a named `map` that share one command.

Each is a message, so that it is remembered by itself. The first, the *leader*, is claimed, and has
the output. The others wait, and finish in the commit in which it does.
"""

import json
from collections.abc import Mapping, Sequence

from reliq_store.model import outcomes
from reliq_store.model.fingerprints import digest
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, DONE, FINISHED, READY, SCHEDULED
from reliq_store.model.text import to_json
from reliq_store.model.times import END_OF_TIME
from reliq_store.queue import history
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches
from reliq_store.tuples import NamedTuple

_HEADER = "reliq-batch"


class Batch(NamedTuple):
    """One that succeeded and printed something, which is right only for all its items together."""

    leader: int
    attempt: int
    size: int


def join(change: UnitOfWork, leader: int, others: Sequence[int]) -> str:
    """Returns a digest of the batch, which is another once any of its items has been forgotten."""
    reason = f"it runs with message {leader}"
    members = {message.id: message for message in change.locked(list(others))}
    ready = [message for message in members.values() if message.state == READY]
    change.move(
        ready, "defer", SCHEDULED, reason, due_at=END_OF_TIME, expires_at=None, reason=reason
    )
    return digest(to_json([members[each].uid for each in others]).encode())[:16]


def start(change: UnitOfWork, leader: MessageRow, others: Sequence[int]) -> None:
    """With the leader's claim. Each spends an attempt, which a kill leaves as interrupted."""
    chosen, ids = "id = ANY(?) AND finished_at IS NULL", list(others)
    change.sql.run(f"UPDATE reliq_messages SET attempts = attempts + 1 WHERE {chosen}", (ids,))
    change.sql.run(
        f"""INSERT INTO reliq_attempts
                (message_id, attempt, started_at, finished_at, handler, actor, outcome)
            SELECT id, attempts, ?, ?, ?, ?, '{outcomes.INTERRUPTED}'
            FROM reliq_messages WHERE {chosen}""",
        (change.now, change.now, leader.handler, leader.actor, ids),
    )


def follow(change: UnitOfWork, leader: MessageRow, others: Sequence[int]) -> None:
    """Call it in each commit that ends the leader, or an attempt at it."""
    if last := history.find_attempt(change, leader.id, leader.attempts):
        change.sql.run(
            """UPDATE reliq_attempts SET started_at = ?, finished_at = ?, outcome = ?, fault = ?
               WHERE message_id = ANY(?) AND attempt =
                   (SELECT attempts FROM reliq_messages WHERE id = message_id
                                                        AND finished_at IS NULL)""",
            (last.started_at, last.finished_at, last.outcome, last.fault, list(others)),
        )
    if leader.state not in FINISHED:
        return
    reason = f"it ran with message {leader.id}"
    outcome = Outcome(outcomes.WITHDRAWN, reason=reason)
    if leader.state == DEAD:
        outcome = Outcome(outcomes.REJECTED, leader.fault, reason=reason)
    elif leader.state == DONE:
        outcome = Outcome(outcomes.ACKNOWLEDGED)
        batch = f"{leader.id} {leader.attempts} {len(others) + 1}"
        headers = to_json({_HEADER: batch}) if history.kept_stdout(change, leader.id).data else None
        query = "UPDATE reliq_messages SET headers = ? WHERE id = ANY(?)"
        change.sql.run(query, (headers, [leader.id, *others]))
    settle(change, [(m, outcome) for m in change.locked(list(others)) if m.state not in FINISHED])


def follow_others(change: UnitOfWork, waiting: Mapping[int, Sequence[int]]) -> None:
    """By leader. For those that another process has finished, or removed."""
    query = "SELECT id FROM reliq_messages WHERE id = ANY(?) AND finished_at IS NULL"
    live = {row[0] for ids in batches(list(waiting)) for row in change.sql.rows(query, (ids,))}
    for leader in waiting.keys() - live:
        left = [m for m in change.locked(list(waiting[leader])) if m.state not in FINISHED]
        if found := left and change.locked([leader]):
            follow(change, found[0], waiting[leader])
        else:
            settle(change, [(message, Outcome(outcomes.WITHDRAWN)) for message in left])


def of(view: Snapshot, ids: list[int]) -> dict[int, Batch]:
    """For done items. A leader that has run again since has lost its batch's output."""
    query = "SELECT id, attempts, headers FROM reliq_messages WHERE id = ANY(?) AND headers != ''"
    found = {}
    for message_id, attempts, headers in view.sql.rows(query, (ids,)) if ids else ():
        if text := json.loads(headers).get(_HEADER):
            batch = Batch(*map(int, text.split()))
            if message_id != batch.leader or attempts == batch.attempt:
                found[message_id] = batch
    return found
