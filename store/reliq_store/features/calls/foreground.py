"""The two commits around a command that `run` works itself."""

from typing import NamedTuple

from reliq_store import lazy
from reliq_store.features.waits import IN_USE
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow, new_token
from reliq_store.model.states import DONE, FINISHED
from reliq_store.queue import leases, timers
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.removal import remove
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.waits import waits


class Started(NamedTuple):
    id: int
    claim: Claim | None  # None: it can't start now
    is_duplicate: bool


def start(change: UnitOfWork, envelope: Envelope, draft: Draft, holder: Holder) -> Started:
    timers.sweep(change)
    (message_id,), duplicates = enqueue(change, envelope, [[draft]])
    if duplicates:
        return Started(message_id, None, is_duplicate=True)
    claimant = Claimant(new_token(), holder.token, only=[message_id])
    for (first,) in claim(change, envelope.queue, claimant, 1).batches:
        holder.hold(change)
        return Started(message_id, first, is_duplicate=False)
    return Started(message_id, None, is_duplicate=False)


def finish(
    change: UnitOfWork, claimed: Claim, outcome: Outcome, keep_failure: bool
) -> MessageRow | None:
    """Settles the attempt. Returns the message, or None if nothing is kept of it."""
    discard = outcome.kind == outcomes.FAILED and not keep_failure
    ending = outcome._replace(kind=outcomes.WITHDRAWN) if discard else outcome
    for message, _ in leases.report(change, [(claimed.message, ending)]):
        is_plain_success = message.state == DONE and outcome.kind == outcomes.SUCCEEDED
        is_needed = IN_USE in change.sql.meta and waits.needed(change, [message.id])
        if is_needed or (message.state == DONE and claimed.policy.await_ack):
            return message
        if not (is_plain_success or (discard and message.state in FINISHED)):
            return message
        remove(change, [message.id])
    return None
