"""The two commits around a command that `run` works itself."""

from typing import NamedTuple

from reliq_store.features.waits import waits
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow, new_token
from reliq_store.model.states import DONE, FINISHED
from reliq_store.queue import leases, timers
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.removal import remove
from reliq_store.storage.unit_of_work import UnitOfWork


class Started(NamedTuple):
    id: int
    claim: Claim | None  # None: it can't start now
    is_duplicate: bool


def start(change: UnitOfWork, envelope: Envelope, draft: Draft, lease: float) -> Started:
    timers.sweep(change)
    (message_id,), duplicates = enqueue(change, envelope, [[draft]])
    if duplicates:
        return Started(message_id, None, is_duplicate=True)
    claimed = claim(change, envelope.queue, Claimant(new_token(), lease, only=[message_id]), 1)
    return Started(message_id, claimed.batches[0][0] if claimed.batches else None, False)


def finish(
    change: UnitOfWork, claimed: Claim, outcome: Outcome, keep_failure: bool
) -> MessageRow | None:
    """Settles the attempt. Returns the message, or None if nothing is kept of it."""
    discard = outcome.kind == outcomes.FAILED and not keep_failure
    ending = outcome._replace(kind=outcomes.WITHDRAWN) if discard else outcome
    for message, _ in leases.report(change, [(claimed.message, ending)]):
        is_plain_success = message.state == DONE and outcome.kind == outcomes.SUCCEEDED
        if (message.state == DONE and claimed.policy.await_ack) or waits.needed(
            change, [message.id]
        ):
            return message
        if not (is_plain_success or (discard and message.state in FINISHED)):
            return message
        remove(change, [message.id])
        if discard:  # Or `wait` would take it for a success, which also leaves no row.
            change.log_messages("drop", message.queue, [message.id], "dropped", outcome.fault)
    return None


def renew(change: UnitOfWork, claimed: MessageRow, lease: float) -> bool:
    """False if the command must stop."""
    leases.renew(change, [claimed], lease)
    return not leases.revoked(change, [claimed])
