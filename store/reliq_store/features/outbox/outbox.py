"""The outbox: rows that other programs insert in their own transactions, made into messages.

A row is deleted in the commit that stores its message. Nothing remembers a position, so a row that
commits after others with higher ids is found like any other.
"""

from itertools import groupby, islice

from reliq_store.features.outbox import outbox_rows
from reliq_store.features.outbox.outbox_rows import OutboxRow
from reliq_store.model import outcomes
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.text import storable, to_json
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.settle import settle
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, among
from reliq_store.tuples import NamedTuple

FAULT = "outbox"
NO_QUEUE = "outbox/invalid"  # for the dead message of a row whose own queue can't take it

_ENQUEUES_AT_ONCE = 250  # Each costs several statements, however few its rows.


class Waiting(NamedTuple):
    rows: int
    since: int


def on_due(change: UnitOfWork) -> list[MessageRow] | None:
    """Makes messages of one batch of rows. Returns the dead ones, or None if it took no row."""
    # One collector at a time, or two could split a transaction's rows and lose their order.
    if not (change.sql.try_lock("outbox") and (page := outbox_rows.lock_page(change))):
        return None
    taken: list[int] = []
    dead: list[MessageRow] = []
    for _, neighbours in islice(groupby(page, outbox_rows.envelope_columns), _ENQUEUES_AT_ONCE):
        rows = list(neighbours)
        dead += _store(change, rows)
        taken += [row.id for row in rows]
    chosen, parameters = among(taken)
    change.sql.run(f"DELETE FROM reliq_outbox WHERE {chosen}", parameters)
    return dead


def last_id(view: Snapshot) -> int | None:
    last: int | None = view.sql.value("SELECT id FROM reliq_outbox ORDER BY id DESC LIMIT 1")
    return last


def has_rows_until(view: Snapshot, last: int) -> bool:
    query = "SELECT 1 FROM reliq_outbox WHERE id <= ? ORDER BY id LIMIT 1"
    return bool(view.sql.value(query, (last,)))


def waiting(view: Snapshot) -> dict[str, Waiting]:
    """The rows that wait, by the queue that they name."""
    rest = ", count(*), min(CAST(coalesce(created_at, ?) AS BIGINT)) FROM reliq_outbox GROUP BY 1"
    found: dict[str, Waiting] = {}
    for queue, rows, since in view.sql.raw_rows(["substr(queue, 1, 1000)"], rest, (view.now,)):
        name = outbox_rows.queue_name(queue) or NO_QUEUE
        others = found.get(name, Waiting(0, view.now))
        found[name] = Waiting(others.rows + rows, min(others.since, max(since, 0)))
    return found


def _store(change: UnitOfWork, rows: list[OutboxRow]) -> list[MessageRow]:
    """Returns the dead messages of those that aren't valid."""
    drafts: list[Draft] = []
    invalid: list[tuple[OutboxRow, str]] = []
    try:
        envelope = outbox_rows.to_envelope(rows[0], change.now)
    except InvalidInput as error:
        return _reject(change, [(row, error.cause) for row in rows])
    valid = []
    for row in rows:
        try:
            drafts.append(outbox_rows.to_draft(row))
            valid.append(row)
        except InvalidInput as error:
            invalid.append((row, error.cause))
    # Rows that share an ack id conflict with each other, and the first must not suffer for that.
    at_once = 1 if envelope.ack_id else len(rows)
    for start in range(0, len(valid), at_once):
        try:
            enqueue(change, envelope, [drafts[start : start + at_once]])
        except (InvalidInput, Conflict) as error:  # Both come before any message is stored.
            invalid += [(row, error.cause) for row in valid[start : start + at_once]]
    return _reject(change, invalid)


def _reject(change: UnitOfWork, invalid: list[tuple[OutboxRow, str]]) -> list[MessageRow]:
    reasons = {}
    for row, cause in invalid:
        queue = outbox_rows.queue_name(row.queue)
        if queue is None or change.queue(queue).owner:
            queue = NO_QUEUE
        envelope = Envelope(queue, headers=to_json(outbox_rows.as_headers(row)))
        draft = (outbox_rows.salvaged_body(row), None, None, None)
        (message_id,) = enqueue(change, envelope, [[draft]]).ids
        reasons[message_id] = storable(f"its outbox row is not valid: {cause}")
    dead = change.locked(list(reasons))
    settle(change, [(m, Outcome(outcomes.REJECTED, FAULT, reason=reasons[m.id])) for m in dead])
    return dead
