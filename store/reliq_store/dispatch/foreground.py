"""The two commits around a command that `run` works itself."""

from typing import NamedTuple

from reliq_store.dispatch import leases, timers
from reliq_store.dispatch.claim import Claim, Taker, claim
from reliq_store.messages.drafts import Draft, Envelope
from reliq_store.messages.enqueue import enqueue
from reliq_store.messages.removal import remove
from reliq_store.model import rows as model
from reliq_store.model.rows import Outcome, Record, new_token
from reliq_store.model.states import DONE, FINISHED
from reliq_store.storage.unit_of_work import Change


class Started(NamedTuple):
    id: int
    claim: Claim | None  # None: it can't start now
    is_duplicate: bool


def start(change: Change, envelope: Envelope, draft: Draft, lease: float) -> Started:
    timers.sweep(change)
    (message_id,), duplicates = enqueue(change, envelope, [[draft]])
    if duplicates:
        return Started(message_id, None, is_duplicate=True)
    claimed = claim(change, envelope.queue, Taker(new_token(), lease, only=[message_id]), 1)
    return Started(message_id, claimed.batches[0][0] if claimed.batches else None, False)


def finish(change: Change, claimed: Claim, outcome: Outcome, keep_failure: bool) -> Record | None:
    """Settles the attempt. Returns the message, or None if nothing is kept of it."""
    discard = outcome.kind == model.FAILED and not keep_failure
    ending = outcome._replace(kind=model.WITHDRAWN) if discard else outcome
    for record, _ in leases.report(change, [(claimed.record, ending)]):
        is_plain_success = record.state == DONE and outcome.kind == model.SUCCEEDED
        if record.state == DONE and claimed.policy.await_ack:
            return record
        if not (is_plain_success or (discard and record.state in FINISHED)):
            return record
        remove(change, [record.id])
    return None


def renew(change: Change, claimed: Record, lease: float) -> bool:
    """False if the command must stop."""
    leases.renew(change, [claimed], lease)
    return not leases.revoked(change, [claimed])
