"""What a worker has left to do besides its attempts: retention, and unclaimed work."""

import time

from reliq_cli.worker.ends import Committer, Source
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.plan import UNTIL_EMPTY, Plan
from reliq_store.admin.retention import apply_retention
from reliq_store.features.workers import backlog
from reliq_store.features.workers.scope import Scope
from reliq_store.features.workers.tick import Tick
from reliq_store.storage.database import Database

_RETENTION_SECONDS = 60.0


class Completion:
    def __init__(
        self, database: Database, plan: Plan, log: WorkerLog, scope: Scope, source: Source
    ) -> None:
        self._database, self._plan, self._log = database, plan, log
        self._scope, self._source = scope, source
        self._retention_at = 0.0
        self._first_awaited_lock = ""
        self.looked_for_work = False  # in the last tick

    def apply_retention(self, commit: Committer) -> bool:
        """A batch, if one is due. True if there is more."""
        if not self._scope.is_listed or time.monotonic() < self._retention_at:
            return False
        has_more = bool(commit(apply_retention).result)
        self._retention_at = time.monotonic() + (0 if has_more else _RETENTION_SECONDS)
        return has_more

    def is_out_of_work(self, last_tick: Tick, commit: Committer) -> bool:
        """Asked of an idle worker whose plan has an end."""
        if self._plan.mode == UNTIL_EMPTY:
            is_empty = not self._database.read(backlog.has_unfinished, self._scope)
            return is_empty and self._source.is_spent(commit)
        is_tidy = self._plan.only is not None or time.monotonic() < self._retention_at
        if not self.looked_for_work or last_tick.more_is_due or not is_tidy:
            return False
        if why := last_tick.awaited_lock:
            self._first_awaited_lock = self._first_awaited_lock or why
            self._log.warn_once(f"{self._first_awaited_lock}; waiting for it")
        return not why
