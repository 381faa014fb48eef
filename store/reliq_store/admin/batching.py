"""Replaying, moving or cancelling a selection of any size, a bounded batch a commit."""

from collections.abc import Callable, Iterator
from functools import partial

from reliq_store.model import limits
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Batch, Selector
from reliq_store.model.states import DEAD, QUEUED, RUNNING, WAITING
from reliq_store.queue import chores
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

Operation = Callable[[UnitOfWork, list[MessageRow]], Batch]
Pages = Callable[[Database, Selector], Iterator[list[int]]]


def id_pages(database: Database, selector: Selector) -> Iterator[list[int]]:
    return ([message.id for message in page] for page in selection.pages(database, selector))


def in_batches(
    database: Database,
    selector: Selector,
    operation: Operation,
    *,
    limit: int | None = None,
    dry_run: bool = False,
    pages: Pages = id_pages,
) -> Iterator[Batch]:
    """Searches outside the gate, then applies the operation to those that still match."""

    def apply(change: UnitOfWork, ids: list[int]) -> Batch:
        return operation(change, selection.among(change, selector, ids, "FOR UPDATE"))

    database.read(selection.require_all, selector.ids)
    left = limits.LARGEST_ID if limit is None else limit
    for ids in pages(database, selector):
        while ids and left:
            now, ids = ids[:left], ids[left:]
            batch = (database.dry_run if dry_run else database.write)(partial(apply, ids=now))
            left -= len(batch.changed)
            yield batch
            if not dry_run:
                chores.do_all(database)
        if not left:
            return


def replay_selector(selector: Selector) -> Selector:
    """What `retry` and `map` left goes to a worker only if it is named by its id."""
    if selector.ids:
        return selector
    return selector._replace(states=selector.states or (DEAD,), without_callers=True)


def cancel_selector(selector: Selector) -> Selector:
    if selector.ids or selector.states:
        return selector
    return selector._replace(states=(*QUEUED, RUNNING, WAITING))
