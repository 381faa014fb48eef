"""Acknowledging, failing and extending messages on their consumer's word."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from reliq_store.messages import keys
from reliq_store.messages.next_state import is_at_most_once
from reliq_store.messages.settle import settle
from reliq_store.model import limits
from reliq_store.model import rows as model
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.rows import Outcome, Record
from reliq_store.model.states import CANCELLED, DONE, RUNNING, WAITING
from reliq_store.model.text import quoted
from reliq_store.model.times import micros
from reliq_store.storage.unit_of_work import Change


class Target(NamedTuple):
    """A message, named by its id, by a receipt (an id and a token) or by its ack id."""

    id: int = 0
    token: int | None = None
    ack_id: str | None = None


def parse_id(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,40}", text):
        raise InvalidInput(f"{quoted(text)} is not a message id, which is a whole number")
    if int(text) > limits.LARGEST_ID:
        raise NotFound(f"there is no message {text}; reliq list shows what there is")
    return int(text)


def parse_receipt(text: str) -> Target:
    receipt = re.fullmatch(r"r([0-9]{1,18})-([0-7][0-9a-f]{15})", text)
    if not receipt:
        raise InvalidInput(f"{quoted(text)} is not a receipt; reliq receive prints one")
    return Target(int(receipt[1]), int(receipt[2], 16))


def parse_target(text: str) -> Target:
    return Target(parse_id(text)) if text.isdigit() else parse_receipt(text)


def find(change: Change, target: Target, locked: Record | None = None) -> Record:
    """The locked record, if the receipt that names it still holds."""
    message_id = target.id
    if target.ack_id is not None:
        found = keys.find_by_ack_id(change, target.ack_id)
        if found is None:
            raise NotFound(f"no message has the ack id {quoted(target.ack_id)}")
        message_id = found.id
    record = locked or change.record(message_id, "FOR UPDATE")
    if target.token is not None and target.token != record.token:
        raise Conflict(
            f"that receipt's attempt is over, and message {record.id} is now {record.state}; "
            f"see reliq inspect {record.id}"
        )
    return record


def _refuse_if_in_transaction(record: Record) -> None:
    if record.tx_id:
        raise Conflict(f"message {record.id} is in tx-{record.tx_id}, whose end settles it")


def acknowledgeable(
    change: Change, targets: Sequence[Target], missing_ok: bool, tx_id: int | None = None
) -> list[tuple[Record, Target]]:
    """The targets that an ack would change: not those done, or that `tx_id` will finish."""
    # Locked together, so in one order, whatever order they were named in.
    locked = {r.id: r for r in change.locked([target.id for target in targets if target.id])}
    found = {}
    for target in targets:
        try:
            record = find(change, target, locked.get(target.id))
        except NotFound:
            if missing_ok:
                continue
            raise
        if record.state == DONE or (tx_id and record.tx_id == tx_id and record.attempts):
            continue
        _refuse_if_in_transaction(record)
        if record.state == CANCELLED:
            raise Conflict(f"message {record.id} was cancelled, so it can't be acknowledged")
        if not record.attempts:
            raise Conflict(f"message {record.id} was never attempted; reliq cancel would drop it")
        found[record.id] = (record, target)
    return list(found.values())


def ack(change: Change, targets: Sequence[Target], missing_ok: bool = False) -> None:
    outcome = Outcome(model.ACKNOWLEDGED)
    settle(change, [(r, outcome) for r, _ in acknowledgeable(change, targets, missing_ok)])


def nack(change: Change, target: Target, outcome: Outcome) -> Record:
    """Ends the attempt with a failure or a snooze."""
    record = find(change, target)
    if record.state not in (RUNNING, WAITING):
        _refuse_if_in_transaction(record)
        raise Conflict(f"message {record.id} is {record.state}, so it has no attempt to fail")
    if outcome.kind == model.SNOOZED and is_at_most_once(record, change.policy(record)):
        raise Conflict(f"message {record.id} is at-most-once, so it can't be snoozed to run again")
    settle(change, [(record, outcome)])
    return record


def extend(change: Change, target: Target, seconds: float) -> None:
    record = find(change, target)
    if record.state != RUNNING:
        _refuse_if_in_transaction(record)
        raise Conflict(f"message {record.id} is {record.state}, so it has no lease to extend")
    change.catch_up()
    due_at = change.now + micros(seconds)
    change.sql.run("UPDATE reliq_messages SET due_at = ? WHERE id = ?", (due_at, record.id))
