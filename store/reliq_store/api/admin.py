"""What the commands need beyond the public interface. None of it is promised to other programs."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from reliq_store import lazy
from reliq_store.admin import batching, moving, queue_removal, transforming
from reliq_store.admin.prune import prune_selector
from reliq_store.admin.transforming import Transform
from reliq_store.api.reports import Reports
from reliq_store.api.selecting import to_selector
from reliq_store.api.store import Store
from reliq_store.features.consumers import acks
from reliq_store.features.steps import undos
from reliq_store.features.tasks import admin as task_admin
from reliq_store.features.tasks import reports as task_reports
from reliq_store.features.tasks.reports import Report as TaskReport
from reliq_store.features.tasks.task_rows import MARKED, RESET
from reliq_store.features.tasks.task_rows import Run as TaskRun
from reliq_store.features.transactions.sessions import check_session_name
from reliq_store.features.transactions.tx_rows import (
    TransactionRow,
    TransactionState,
)
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.selectors import Batch, Selection
from reliq_store.policy.settings import Settings, flag_of, parse_settings, setting_name
from reliq_store.queue import lingering, queues
from reliq_store.queue.replay import replay
from reliq_store.reports import queue_reports, selection, transactions
from reliq_store.reports.queue_reports import QueueReport
from reliq_store.storage.unit_of_work import DEFAULTS, batches, noted
from reliq_store.storage.waiter import Waiter

with lazy.imports():
    from reliq_store.reports import sql

# With the store come the records that it returns, and the checks on what it takes.
__all__ = [
    "DEFAULTS",
    "MARKED",
    "RESET",
    "AdminStore",
    "QueueReport",
    "SettingsChange",
    "TaskReport",
    "TaskRun",
    "TransactionState",
    "Transform",
    "check_prunable",
    "check_session_name",
]


class SettingsChange:
    """Options to set and to remove, for a queue or for DEFAULTS, checked before a store is made."""

    def __init__(self, name: str, options: dict[str, object], unset: Iterable[str]) -> None:
        for_queue = name != DEFAULTS
        self.name = name
        self.settings: Settings = parse_settings(options, working_folder, for_queue=for_queue)
        self.unset = [setting_name(option, for_queue=for_queue) for option in unset]
        if both := [option for option in self.unset if option in self.settings]:
            raise InvalidInput(
                f"{flag_of(both[0])} is both set and unset", remedy="drop one of them"
            )


def check_prunable(selectors: Selection) -> None:
    prune_selector(to_selector((), selectors))


class AdminStore(Store, Reports):
    def count_prunable(self, ids: Sequence[int], selectors: Selection) -> int:
        selector = prune_selector(to_selector(ids, selectors))
        return selection.count_by(self._database, selector, "state").total()

    def query(
        self, statement: str, parameters: Sequence[str]
    ) -> tuple[list[str], Iterable[Sequence[Any]]]:
        return sql.run(self._database, statement, parameters)

    def replay_many(
        self,
        ids: Sequence[int],
        selectors: Selection,
        *,
        force: bool,
        to: str | None,
        limit: int | None,
        dry_run: bool,
        note: str | None = None,
        transform: Transform | None = None,
        fresh: bool = False,
        from_step: str | None = None,
    ) -> Iterator[Batch]:
        selector = batching.replay_selector(to_selector(ids, selectors))
        operation = noted(
            partial(replay, force=force, to=to, fresh=fresh, from_step=from_step), note
        )
        if transform is not None:
            return transforming.replay_transformed(
                self._database, selector, operation, transform, limit=limit, dry_run=dry_run
            )
        return batching.in_batches(
            self._database, selector, operation, limit=limit, dry_run=dry_run
        )

    def cancel_many(
        self,
        ids: Sequence[int],
        selectors: Selection,
        *,
        dry_run: bool,
        note: str | None = None,
        undo: bool = False,
    ) -> Iterator[Batch]:
        selector = batching.cancel_selector(to_selector(ids, selectors))
        return batching.in_batches(
            self._database, selector, noted(partial(acks.cancel, undo=undo), note), dry_run=dry_run
        )

    def move_many(
        self,
        ids: Sequence[int],
        selectors: Selection,
        *,
        to: str,
        limit: int | None = None,
        dry_run: bool = False,
        note: str | None = None,
    ) -> Iterator[Batch]:
        self._database.read(queues.refuse_if_callers, to)
        operation = noted(partial(moving.move, to=to, staying={}), note)
        return batching.in_batches(
            self._database,
            to_selector(ids, selectors),
            operation,
            limit=limit,
            dry_run=dry_run,
            pages=moving.in_group_order,
        )

    def await_undos(self, ids: Sequence[int]) -> list[int]:
        """The undos of these messages that have not ended, once their attempts' processes have."""
        found = []
        with Waiter(self._database, None) as waiter:
            for batch in batches(ids):
                pending = self._database.read(undos.unfinished, batch)
                while any(h.message_id in pending for h in self._database.read(lingering.current)):
                    waiter.pause()
                found += [undo_id for undo_ids in pending.values() for undo_id in undo_ids]
        return found

    def vacuum(self) -> None:
        self._database.backend.vacuum()

    def configure(self, change: SettingsChange) -> None:
        self._database.write(queues.configure, change.name, change.settings, change.unset)

    def conflicts(self) -> dict[str, str]:
        """By queue: why its options, with the defaults, can't work together."""
        return self._database.read(queues.conflicts)

    def remove_queue(self, name: str, *, force: bool = False, note: str | None = None) -> int:
        """Returns how many messages went with it."""
        return queue_removal.remove_queue(self._database, name, force=force, note=note)

    def queue_report(self, name: str) -> QueueReport:
        return self._database.read(queue_reports.report, name)

    def queue_reports(self) -> list[QueueReport]:
        return self._database.read(queue_reports.report_all)

    def task_report(self, task: str) -> TaskReport:
        return self._database.read(task_reports.report, task)

    def task_reports(self) -> list[TaskReport]:
        return self._database.read(task_reports.report_all)

    def mark_task(self, task: str, version: str, note: str | None = None) -> None:
        self._database.write(noted(task_admin.mark, note), task, version)

    def reset_task(self, task: str, note: str | None = None) -> None:
        self._database.write(noted(task_admin.reset, note), task)

    def reset_tasks(self, patterns: Sequence[str], note: str | None = None) -> list[str]:
        return self._database.write(noted(task_admin.reset_matching, note), patterns)

    def transactions(self, states: Sequence[str]) -> Iterator[TransactionRow]:
        return transactions.every(self._database, states)

    def sessions(self) -> list[TransactionRow]:
        """The current transaction of each."""
        return self._database.read(transactions.of_sessions)
