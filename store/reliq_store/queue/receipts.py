"""Finding the message that an id, a receipt or an ack id names."""

import re
from collections.abc import Sequence

from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput, NotFound
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DONE
from reliq_store.model.text import parse_id, quoted
from reliq_store.queue import keys
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class Target(NamedTuple):
    """A message, named by its id, by a receipt (an id and a token) or by its ack id."""

    id: int = 0
    token: int | None = None
    ack_id: str | None = None


def parse_receipt(text: str) -> Target:
    receipt = re.fullmatch(r"r([0-9]{1,18})-([0-7][0-9a-f]{15})", text)
    if not receipt:
        raise InvalidInput(f"{quoted(text)} is not a receipt", remedy="reliq receive prints one")
    return Target(int(receipt[1]), int(receipt[2], 16))


def parse_target(text: str) -> Target:
    return Target(parse_id(text)) if text.isdigit() else parse_receipt(text)


def find(change: UnitOfWork, target: Target, locked: MessageRow | None = None) -> MessageRow:
    """The locked message, if the receipt that names it still holds."""
    message_id = target.id
    if target.ack_id is not None:
        found = keys.find_by_ack_id(change, target.ack_id)
        if found is None:
            raise NotFound(f"no message has the ack id {quoted(target.ack_id)}")
        message_id = found.id
    message = locked or change.message(message_id, "FOR UPDATE")
    if target.token is not None and target.token != message.token:
        raise Conflict(
            f"that receipt's attempt is over, and message {message.id} is now {message.state}",
            remedy=f"see reliq inspect {message.id}",
        )
    return message


def refuse_if_in_transaction(message: MessageRow) -> None:
    if message.tx_id:
        raise Conflict(f"message {message.id} is in tx-{message.tx_id}, whose end settles it")


def acknowledgeable(
    change: UnitOfWork, targets: Sequence[Target], missing_ok: bool, tx_id: int | None = None
) -> list[tuple[MessageRow, Target]]:
    """The targets that an ack would change: not those done, or that `tx_id` will finish.

    With `tx_id`, also those that a transaction has already finished, as only one may.
    """
    # Locked together, so in one order, whatever order they were named in.
    locked = {m.id: m for m in change.locked([target.id for target in targets if target.id])}
    found = {}
    for target in targets:
        try:
            message = find(change, target, locked.get(target.id))
        except NotFound:
            if missing_ok:
                continue
            raise
        if message.state == DONE:
            if tx_id and finishing_transaction(change, message) is not None:
                found[message.id] = (message, target)
            continue
        if tx_id and message.tx_id == tx_id and message.attempts:
            continue
        refuse_if_in_transaction(message)
        if message.state == CANCELLED:
            raise Conflict(f"message {message.id} was cancelled, so it can't be acknowledged")
        if not message.attempts:
            raise Conflict(
                f"message {message.id} was never attempted", remedy="reliq cancel would drop it"
            )
        found[message.id] = (message, target)
    return list(found.values())


def finishing_transaction(view: Snapshot, done: MessageRow) -> int | None:
    query = """SELECT tx_id FROM reliq_journal
               WHERE first_id BETWEEN ? AND ? AND last_id >= ? AND state = 'done'
               ORDER BY id + 0 DESC LIMIT 1"""
    tx_id: int | None = view.sql.value(query, (done.id - limits.BATCH, done.id, done.id))
    return tx_id
