"""Dead messages, without the cost of running a handler."""

from reliq_store.features.consumers import acks
from reliq_store.model import outcomes
from reliq_store.queue import receipts


def kill(store, queue, fault, stderr=b"", body=b"x", **options):
    """For a queue with no other message ready. Returns the id."""
    message_id = store.enqueue(queue, body, **options)
    receipt = receipts.parse_receipt(store.receive(queue)[0].receipt)
    outcome = outcomes.Outcome(outcomes.FAILED, fault, stderr=stderr, final=True)
    store._database.write(acks.nack, receipt, outcome)
    return message_id
