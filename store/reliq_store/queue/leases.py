"""What the holder of a claim does: watch it, and report how it ended."""

from collections.abc import Sequence

from reliq_store.model import outcomes
from reliq_store.model.errors import RolledBack
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import RUNNING
from reliq_store.queue import history, lingering
from reliq_store.queue.settle import settle
from reliq_store.storage.database import Commit, Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, among

# The message as it was claimed, and how its handler ended.
Ending = tuple[MessageRow, Outcome]


def revoked(view: Snapshot, held: Sequence[MessageRow]) -> list[int]:
    """Those whose handlers must stop: cancelled or reclaimed, but not acked or nacked early."""
    if not held:
        return []
    chosen, parameters = among(sorted({message.id for message in held}))
    query = f"SELECT id, token FROM reliq_messages WHERE {chosen} AND state || '' = 'running'"
    tokens = dict(view.sql.rows(query, parameters))
    moved_on = [message for message in held if tokens.get(message.id) != message.token]
    if not moved_on:
        return []
    ended_early = {(h.message_id, h.token): h for h in lingering.current(view)}

    def is_revoked(message: MessageRow) -> bool:
        if handler := ended_early.get((message.id, message.token)):  # It outlasts any pruning.
            return bool(handler.is_cancelled)
        ended = history.find_attempt(view, message.id, message.attempts)
        return ended is None or ended.outcome == outcomes.WITHDRAWN or ended.fault == "crash"

    return [message.id for message in moved_on if is_revoked(message)]


def suspended(view: Snapshot, held: Sequence[MessageRow], revoked: list[int]) -> list[int]:
    """Those of the revoked whose scripts must be killed outright, so that no trap runs."""
    attempts = {m.id: history.find_attempt(view, m.id, m.attempts) for m in held if m.id in revoked}
    return [i for i, ended in attempts.items() if ended and ended.outcome == outcomes.SUSPENDED]


def report(change: UnitOfWork, endings: Sequence[Ending]) -> list[Ending]:
    """Settles the attempts that are still the caller's. Returns each message as it now is."""
    if not endings:
        return []
    current = _lock_claimed(change, [claimed for claimed, _ in endings])
    reported, still_held = [], []
    for claimed, outcome in endings:
        if message := current.get(claimed.id):
            reported.append((message, outcome))
            if message.state == RUNNING and message.token == claimed.token:
                still_held.append((message, outcome))
            else:
                history.add_output(change, claimed.id, claimed.attempts, outcome)
    settle(change, still_held)
    return reported


def _lock_claimed(change: UnitOfWork, claimed: Sequence[MessageRow]) -> dict[int, MessageRow]:
    """While a claim holds, nothing that matters can change, so its row need not be read again."""
    query = """SELECT id, state, token FROM reliq_messages
               WHERE id = ANY(?) ORDER BY id FOR UPDATE"""
    by_id = {message.id: message for message in claimed}
    current, moved_on = {}, []
    for message_id, state, token in change.sql.rows(query, (list(by_id),)):
        if state == RUNNING and token == by_id[message_id].token:
            # A copy, as the commit may be undone and tried again.
            current[message_id] = by_id[message_id].copy()
        else:
            moved_on.append(message_id)
    change.catch_up()
    if gone := [message for message in claimed if message.id not in current]:
        lingering.remove(change, gone)
    return current | {message.id: message for message in change.locked(moved_on)}


def commits_alone(ending: Ending) -> bool:
    """A transaction can be refused, which must not undo other messages' endings."""
    return ending[0].tx_id is not None and ending[1].kind == outcomes.SUCCEEDED


def report_alone(database: Database, ending: Ending) -> Commit[list[Ending]]:
    try:
        return database.commit(lambda change: report(change, [ending]))
    except RolledBack as refusal:
        failure = (ending[0], as_rollback(ending[1], refusal))
        return database.commit(lambda change: report(change, [failure]))


def as_rollback(success: Outcome, refusal: RolledBack) -> Outcome:
    return success._replace(kind=outcomes.FAILED, fault="rollback", reason=str(refusal))


def disown(change: UnitOfWork, token: int) -> None:
    """Gives back whatever was claimed by a commit whose result never arrived."""
    claimed = change.messages("state = 'running' AND token = ? FOR UPDATE", (token,))
    settle(change, [(message, Outcome(outcomes.UNSTARTED)) for message in claimed])
