"""Work that one commit leaves for later ones.

One change can reach any number of descendants, steps or undos. A commit does a bounded share, so
that other writers get their turn, and lists the rest in `reliq_chores` for the next sweep.
"""

from collections.abc import Iterable
from itertools import groupby

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import Chore
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

SHARE = 5 * limits.BATCH  # of one commit, in rows deleted or the like


def room(change: UnitOfWork) -> int:
    """What is left of this commit's share."""
    return max(0, SHARE - change.effort)


def postpone(change: UnitOfWork, chore: Chore, ids: Iterable[int]) -> None:
    for batch in batches(sorted(ids)):
        query = """INSERT INTO reliq_chores (kind, message_id)
                   SELECT ?, given.value FROM unnest(?::bigint[]) AS given(value)
                   WHERE TRUE ON CONFLICT DO NOTHING"""
        change.sql.run(query, (chore, batch))
        change.sql.notify()


def any_left(view: Snapshot) -> bool:
    return bool(view.sql.value("SELECT 1 FROM reliq_chores LIMIT 1"))


def do_share(change: UnitOfWork) -> list[MessageRow] | None:
    """As a timer, which fails no message."""
    query = f"SELECT kind, message_id FROM reliq_chores LIMIT {limits.BATCH} FOR UPDATE SKIP LOCKED"
    rows = sorted(change.sql.rows(query))
    for chore, alike in groupby(rows, lambda row: row[0]):
        ids = [message_id for _, message_id in alike]
        query = "DELETE FROM reliq_chores WHERE kind = ? AND message_id = ANY(?)"
        change.sql.run(query, (chore, ids))
        change.features.on_chore(change, chore, ids)
    return [] if rows else None


def do_all(database: Database) -> None:
    while database.read(any_left):
        database.write(do_share)
