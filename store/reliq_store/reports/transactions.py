"""Transactions as they are shown."""

from collections.abc import Iterator, Sequence

from reliq_store.features.transactions import tx_rows
from reliq_store.features.transactions.tx_rows import ROLLED_BACK, Operation, TransactionRow
from reliq_store.model import limits
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot


def _as_seen(view: Snapshot, tx: TransactionRow) -> TransactionRow:
    """One that has lapsed can no longer commit, even if no writer has come by to roll it back."""
    if tx.has_lapsed(view.now) and tx.owner is None:
        return tx._replace(state=ROLLED_BACK, reason=tx.why_lapsed(), finished_at=tx.expires_at)
    return tx


def show(view: Snapshot, reference: str) -> tuple[TransactionRow, list[Operation]]:
    tx = tx_rows.find(view, reference)
    return _as_seen(view, tx), tx_rows.operations_of(view, tx)


def of_sessions(view: Snapshot) -> list[TransactionRow]:
    current = tx_rows.select(view, "id IN (SELECT tx_id FROM reliq_sessions) ORDER BY session")
    return [_as_seen(view, tx) for tx in current]


def every(database: Database, states: Sequence[str] = ()) -> Iterator[TransactionRow]:
    def page(view: Snapshot, after: int) -> list[TransactionRow]:
        found = tx_rows.select(view, "id > ? ORDER BY id LIMIT ?", (after, limits.BATCH))
        return [_as_seen(view, tx) for tx in found]

    after = 0
    while found := database.read(page, after):
        yield from (tx for tx in found if not states or tx.state in states)
        after = found[-1].id
