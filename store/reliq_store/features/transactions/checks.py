"""What `doctor` checks of transactions."""

from collections.abc import Iterator

from reliq_store.features.transactions import tx_rows
from reliq_store.model.findings import WARNING, Finding
from reliq_store.model.times import relative
from reliq_store.queue.invariants import MESSAGES
from reliq_store.storage.unit_of_work import Snapshot

INVARIANTS = {
    "a message is staged or held outside an open transaction": f"""{MESSAGES}
        state IN ('staged', 'held') AND NOT EXISTS (
            SELECT 1 FROM reliq_transactions AS tx
            WHERE tx.id = tx_id AND tx.finished_at IS NULL)""",
    "a transaction's state disagrees with its finishing time": """
        SELECT 'tx-' || id FROM reliq_transactions
        WHERE NOT (state IN ('active', 'marked-rollback') AND finished_at IS NULL
                   OR state IN ('committed', 'rolled-back') AND finished_at IS NOT NULL)""",
    "an open transaction has lost operations": """
        SELECT 'tx-' || id FROM reliq_transactions WHERE finished_at IS NULL
        AND operations <> (SELECT count(*) FROM reliq_operations WHERE tx_id = id)""",
    "an open transaction has lost a message that it staged or holds": """
        SELECT DISTINCT 'tx-' || tx.id FROM reliq_transactions AS tx
        JOIN reliq_operations ON reliq_operations.tx_id = tx.id
        WHERE tx.finished_at IS NULL AND kind IN ('enqueue', 'receive', 'on-rollback')
        AND NOT EXISTS (SELECT 1 FROM reliq_messages AS message WHERE message.id = message_id
                        AND message.tx_id = tx.id AND message.state IN ('staged', 'held'))""",
    "a staged statement has lost its text": """SELECT DISTINCT 'tx-' || tx_id FROM reliq_operations
        WHERE kind = 'sql' AND (statement IS NULL OR parameters IS NULL)""",
    "a session has lost its transaction": """SELECT name FROM reliq_sessions
        WHERE NOT EXISTS (SELECT 1 FROM reliq_transactions WHERE id = tx_id AND session = name)""",
    "an open transaction has lost its holder": """SELECT 'tx-' || id FROM reliq_transactions
        WHERE finished_at IS NULL AND holder IS NOT NULL
        AND holder NOT IN (SELECT token FROM reliq_holders)""",
}


def check(view: Snapshot, reliq: str) -> Iterator[Finding]:
    for tx in tx_rows.select(view, "finished_at IS NULL ORDER BY expires_at"):
        if tx.has_lapsed(view.now):
            summary = f"{tx.name} expired {relative(tx.expires_at or 0, view.now)}"
            remedy = f"{reliq} worker --drain rolls it back, as does any claim"
            yield Finding(WARNING, "work", summary, remedy)
