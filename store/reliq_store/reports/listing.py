"""Selected messages, with all that a list shows of them."""

from collections.abc import Iterator

from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.reports import selection, steps
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple


class Listed(NamedTuple):
    message: MessageRow
    body: bytes  # empty if it is larger than was wanted
    at: steps.Position | None


def listed(database: Database, selector: Selector, largest_body: int) -> Iterator[Listed]:
    for page in selection.pages(database, selector):
        at = database.read(steps.positions, page)
        for message, body in selection.with_bodies(database, page, largest_body):
            yield Listed(message, body, at.get(message.id))
