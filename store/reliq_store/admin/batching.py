"""Replaying or cancelling a selection of any size, a bounded batch a commit."""

from collections.abc import Callable, Iterator

from reliq_store.messages.repair import Batch
from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, QUEUED, RUNNING, WAITING
from reliq_store.queries import selection
from reliq_store.queries.selection import Selector
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork


class _DryRun(Exception):
    """Undoes a write, and carries out what it would have done."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch


def in_batches(
    database: Database,
    selector: Selector,
    operation: Callable[[UnitOfWork, list[MessageRow]], Batch],
    *,
    limit: int | None = None,
    dry_run: bool = False,
) -> Iterator[Batch]:
    """Searches outside the gate, then applies the operation to those that still match."""

    def apply(change: UnitOfWork, ids: list[int]) -> Batch:
        batch = operation(change, selection.among(change, selector, ids, "FOR UPDATE"))
        if dry_run:
            raise _DryRun(batch)
        return batch

    database.read(selection.require_all, selector.ids)
    left = limits.LARGEST_ID if limit is None else limit
    for page in selection.pages(database, selector):
        ids = [message.id for message in page]
        while ids and left:
            now, ids = ids[:left], ids[left:]
            try:
                batch = database.write(apply, now)
            except _DryRun as undone:
                batch = undone.batch
            left -= len(batch.changed)
            yield batch
        if not left:
            return


def replay_selector(selector: Selector) -> Selector:
    return selector if selector.ids or selector.states else selector._replace(states=(DEAD,))


def cancel_selector(selector: Selector) -> Selector:
    if selector.ids or selector.states:
        return selector
    return selector._replace(states=(*QUEUED, RUNNING, WAITING))
