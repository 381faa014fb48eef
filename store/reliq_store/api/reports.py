"""What `status`, `list`, `inspect`, `wait` and `log` need beyond the public interface."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from reliq_store.api.reading import Reading
from reliq_store.api.selecting import to_selector
from reliq_store.features.steps.model import StepRow
from reliq_store.features.transactions.tx_rows import (
    Operation,
    TransactionRow,
    parse_tx_id,
)
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selection
from reliq_store.reports import inspection, selection, steps, transactions
from reliq_store.reports.activity import Activity
from reliq_store.reports.errors import ErrorCount
from reliq_store.reports.inspection import Inspection
from reliq_store.reports.selection import CountedField
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.storage.waiter import Deadline

__all__ = [
    "Activity",
    "CountedField",
    "ErrorCount",
    "Inspection",
    "Operation",
    "Reports",
    "TransactionRow",
    "parse_tx_id",
]

T = TypeVar("T")


class Reports(Reading):
    @property
    def database(self) -> Database:
        """For handing on to the worker's code, or to the other modules of this package."""
        return self._database

    @property
    def exists(self) -> bool:
        """False for the empty stand-in of a store that isn't there."""
        return self._database.backend.exists

    def now(self) -> int:
        return self._database.read(lambda view: view.now)

    def outlast(self, read: Callable[[], T]) -> T:
        """Repeats a read for as long as the store is unavailable."""
        return Deadline(None).outlast(read, self._database.listener)

    def inspect(self, message_id: int, reliq: str) -> Inspection:
        """`reliq` is how a suggested command for this store begins."""
        return self._database.read(inspection.inspect, message_id, reliq)

    def count_by(
        self, field: CountedField, selectors: Selection, ids: Sequence[int] = ()
    ) -> Counter[str | None]:
        return selection.count_by(self._database, to_selector(ids, selectors), field)

    def count_errors(self, selectors: Selection) -> Iterator[ErrorCount]:
        return selection.count_errors(self._database, to_selector((), selectors))

    def activity(self, activity: Activity, queue_names: list[str]) -> list[tuple[int, int]]:
        return self._database.read(activity.read, queue_names)

    def steps(self, message: MessageRow) -> Iterator[StepRow]:
        return steps.timeline(self._database, message)

    def stderr_of(self, step: StepRow) -> bytes:
        return self._database.read(steps.stderr_of, step)

    def has_queue(self, name: str) -> bool:
        return self._database.read(Snapshot.find_queue, name) is not None

    def queue_names(self) -> list[str]:
        return [queue.name for queue in self._database.read(Snapshot.all_queues)]

    def transaction_report(self, reference: str) -> tuple[TransactionRow, list[Operation]]:
        return self._database.read(transactions.show, reference)
