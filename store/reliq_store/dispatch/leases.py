"""What the holder of a claim does: renew it, watch it, and report how it ended."""

from collections.abc import Sequence

from reliq_store.messages import history
from reliq_store.messages.settle import settle
from reliq_store.model import rows as model
from reliq_store.model.errors import RolledBack
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import RUNNING
from reliq_store.model.times import micros
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Change, Snapshot
from reliq_store.transactions import tx_rows as transactions

# The record as it was claimed, and how its handler ended.
Ending = tuple[Record, Outcome]


def renew(change: Change, held: Sequence[Record], lease: float) -> None:
    """Never shortens a lease, which its handler may have extended."""
    due_at = change.now + micros(lease)
    for token in {record.token for record in held}:
        change.sql.run(
            """UPDATE reliq_messages SET due_at = ?
               WHERE id = ANY(?) AND state || '' = 'running' AND token = ? AND due_at + 0 < ?""",
            (due_at, [record.id for record in held if record.token == token], token, due_at),
        )


def revoked(view: Snapshot, held: Sequence[Record]) -> list[int]:
    """Those whose handlers must stop: cancelled or reclaimed, but not acked or nacked early."""
    if not held:
        return []
    query = "SELECT id, token FROM reliq_messages WHERE id = ANY(?) AND state || '' = 'running'"
    tokens = dict(view.sql.rows(query, ([record.id for record in held],)))

    def is_revoked(record: Record) -> bool:
        ended = history.find_attempt(view, record.id, record.attempts)
        return ended is None or ended.outcome == model.WITHDRAWN or ended.fault == "crash"

    return [r.id for r in held if tokens.get(r.id) != r.token and is_revoked(r)]


def report(change: Change, endings: Sequence[Ending]) -> list[Ending]:
    """Settles the attempts that are still the caller's. Returns each message as it now is."""
    current = _lock_claimed(change, [claimed for claimed, _ in endings])
    reported, still_held = [], []
    for claimed, outcome in endings:
        if record := current.get(claimed.id):
            reported.append((record, outcome))
            if record.state == RUNNING and record.token == claimed.token:
                still_held.append((record, outcome))
            else:
                history.add_output(change, claimed.id, claimed.attempts, outcome)
    to_commit = [
        r.tx_id for r, outcome in still_held if r.tx_id and outcome.kind == model.SUCCEEDED
    ]
    # The message finishes first, so that a successor which it staged can take over its key.
    settle(change, still_held)
    for tx_id in to_commit:
        from reliq_store.transactions.commit import apply_operations  # Late, for `run`'s start-up.

        apply_operations(change, transactions.load(change, tx_id, "FOR UPDATE"))
    return reported


def _lock_claimed(change: Change, claimed: Sequence[Record]) -> dict[int, Record]:
    """While a claim holds, only its lease's end can change, so its row need not be read again."""
    if not claimed:
        return {}
    query = """SELECT id, state, token, due_at FROM reliq_messages
               WHERE id = ANY(?) ORDER BY id FOR UPDATE"""
    by_id = {record.id: record for record in claimed}
    current, moved_on = {}, []
    for message_id, state, token, due_at in change.sql.rows(query, (list(by_id),)):
        if state == RUNNING and token == by_id[message_id].token:
            # A copy, as the commit may be undone and tried again.
            record = current[message_id] = by_id[message_id].copy()
            record.due_at = due_at
        else:
            moved_on.append(message_id)
    change.catch_up()
    return current | {record.id: record for record in change.locked(moved_on)}


def commits_alone(ending: Ending) -> bool:
    """A transaction can be refused, which must not undo other messages' endings."""
    return ending[0].tx_id is not None and ending[1].kind == model.SUCCEEDED


def report_alone(database: Database, ending: Ending) -> list[Ending]:
    try:
        return database.write(report, [ending])
    except RolledBack as refusal:
        return database.write(report, [(ending[0], as_rollback(ending[1], refusal))])


def as_rollback(success: Outcome, refusal: RolledBack) -> Outcome:
    return success._replace(kind=model.FAILED, fault="rollback", reason=str(refusal))


def disown(change: Change, token: int) -> None:
    """Gives back whatever was claimed by a commit whose result never arrived."""
    claimed = change.records("state = 'running' AND token = ? FOR UPDATE", (token,))
    settle(change, [(record, Outcome(model.UNSTARTED)) for record in claimed])
