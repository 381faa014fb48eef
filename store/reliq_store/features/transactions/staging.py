"""The writes that wait for a transaction's end, and those that keep it open or doom it."""

from collections.abc import Iterable, Sequence

from reliq_store.features.transactions import tx_rows, using
from reliq_store.features.transactions.tx_rows import MARKED_ROLLBACK, Operation
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import micros
from reliq_store.queue.drafts import Draft, Envelope
from reliq_store.queue.enqueue import Enqueued, enqueue
from reliq_store.storage.unit_of_work import UnitOfWork


def stage_messages(
    change: UnitOfWork,
    reference: str,
    envelope: Envelope,
    chunks: Iterable[Sequence[Draft]],
    kind: tx_rows.OperationKind = "enqueue",
) -> Enqueued:
    tx = using.use(change, reference)

    def counted() -> Iterable[Sequence[Draft]]:
        total = tx.operations
        for chunk in chunks:
            tx_rows.check_size(total := total + len(chunk))
            yield chunk

    staged = enqueue(change, envelope, counted(), tx.id)
    tx_rows.add_operations(change, tx, [Operation(kind, envelope.queue, i) for i in staged.ids])
    return staged


def send(
    change: UnitOfWork, reference: str | None, envelope: Envelope, chunks: Iterable[Sequence[Draft]]
) -> Enqueued:
    """Enqueues at once; or with a transaction, at its commit."""
    if reference is None:
        return enqueue(change, envelope, chunks)
    return stage_messages(change, reference, envelope, chunks)


def stage_compensation(change: UnitOfWork, reference: str, envelope: Envelope, draft: Draft) -> int:
    if any(draft[1:]) or envelope.ack_id:
        raise InvalidInput("a compensation must always run, so it takes no key, group or ack id")
    return stage_messages(change, reference, envelope, [[draft]], "on-rollback").ids[0]


def extend(change: UnitOfWork, reference: str, seconds: float) -> None:
    """One that has a holder lasts as long as that does, and needs no extending."""
    tx = using.use(change, reference)
    change.catch_up()
    if tx.expires_at is not None and not tx.holder:
        query = "UPDATE reliq_transactions SET expires_at = ? WHERE id = ?"
        change.sql.run(query, (change.now + micros(seconds), tx.id))


def doom(change: UnitOfWork, reference: str, reason: str) -> None:
    """Leaves it open, but makes sure that it can only be rolled back."""
    tx = using.use(change, reference)
    if tx.state != MARKED_ROLLBACK:
        query = "UPDATE reliq_transactions SET state = ?, reason = ? WHERE id = ?"
        change.sql.run(query, (MARKED_ROLLBACK, reason, tx.id))
        change.log("doom", reason, state=MARKED_ROLLBACK, tx_id=tx.id)


def touch(change: UnitOfWork, reference: str) -> tx_rows.TransactionRow:
    """Counts as activity, and changes nothing else."""
    tx = using.use(change, reference)
    tx_rows.add_operations(change, tx, [])
    return tx


def join(change: UnitOfWork, reference: str, token: str) -> tx_rows.TransactionRow:
    """For a nested `atomic`. The transaction can't commit until that has called `leave`."""
    tx = touch(change, reference)
    _set_nested(change, tx, [*(tx.nested or "").split(), token])
    return tx


def leave(change: UnitOfWork, reference: str, token: str) -> None:
    tx = tx_rows.find(change, reference, "FOR UPDATE")
    _set_nested(change, tx, [each for each in (tx.nested or "").split() if each != token])


def _set_nested(change: UnitOfWork, tx: tx_rows.TransactionRow, tokens: list[str]) -> None:
    query = "UPDATE reliq_transactions SET nested = ? WHERE id = ?"
    change.sql.run(query, (" ".join(tokens) or None, tx.id))
