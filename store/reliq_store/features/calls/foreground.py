"""The two commits around a command that `run` works itself."""

from reliq_store import lazy
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow, new_token
from reliq_store.model.states import DONE, FINISHED
from reliq_store.policy.settings import AT_MOST_ONCE
from reliq_store.queue import keys, leases, timers
from reliq_store.queue.claim import Claim, Claimant, claim
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.holders import Holder
from reliq_store.queue.removal import remove
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.features.variables import needs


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
    change: UnitOfWork,
    claimed: Claim,
    outcome: Outcome,
    *,
    keeps_failure: bool = True,
    keeps_success: bool = False,
) -> MessageRow | None:
    """Settles the attempt. Returns the message, or None if nothing is kept of it."""
    discard = outcome.kind == outcomes.FAILED and not keeps_failure
    ending = outcome._replace(kind=outcomes.WITHDRAWN) if discard else outcome
    for message, _ in leases.report(change, [(claimed.message, ending)]):
        is_success = message.state == DONE and outcome.kind == outcomes.SUCCEEDED
        holds_key = keys.is_held_while_kept(message, claimed.policy, message.state)
        is_wanted = keeps_success or claimed.policy.await_ack or holds_key
        is_spent = (is_success and not is_wanted) or (discard and message.state in FINISHED)
        if not is_spent or change.features.is_needed(change, message.id):
            return message
        if message.is_run:  # Its summary is made from its attempts.
            change.run_deferred()
        remove(change, [message.id])
    return None


def set_input(
    change: UnitOfWork, claimed: Claim, saved: str | None, *, dies_in_crash: bool = False
) -> None:
    """Gives a running message's command the stdin that is saved under this name."""
    message, command = claimed.message, claimed.message.stored_command()
    assert command
    delivery = AT_MOST_ONCE if dies_in_crash else message.delivery
    query = "UPDATE reliq_messages SET delivery = ? WHERE id = ? AND token = ?"
    if change.sql.run(query, (delivery, message.id, message.token)):
        needs.set_command(change, message.id, command._replace(stdin=saved))
