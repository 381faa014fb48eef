"""The worker of a `map`, between its source and its sink."""

from collections.abc import Callable, Iterator

from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import Worker
from reliq_cli.worker.mapping.commands import ItemCommands
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.prefetching import allows_prefetch
from reliq_cli.worker.mapping.sink import MapSink
from reliq_cli.worker.mapping.source import MapSource
from reliq_cli.worker.plan import UNTIL_EMPTY, Plan
from reliq_store import lazy
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.workers.tick import Tick
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_cli.worker.mapping import cases, reports


class _Log(WorkerLog):
    def tick(self, tick: Tick, running: int) -> None:
        """The printer tells of each item, after its output."""


class MapWorker:
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        jobs: Iterator[Job],
        commands: ItemCommands,
        files: "reports.Reports | None",
        item_cases: "cases.ItemCases | None",
        *,
        slots: int,
        in_order: bool,
        tags: bool,
        fails_fast: bool,
        resumes: bool,
    ) -> None:
        plan = Plan([request.queue], OWN_COMMAND, slots, request.holder.lease, 0, UNTIL_EMPTY)
        shutdown, log = plan.shutdown(), _Log()
        log.progress.is_wanted = False
        self.policy = database.read(Snapshot.queue_policy, request.queue)
        self._sink = sink = MapSink(
            *(database, request, commands, shutdown, files, item_cases),
            slots=slots,
            in_order=in_order,
            tags=tags,
            fails_fast=fails_fast,
        )
        may_prefetch = not fails_fast and allows_prefetch(self.policy)
        source = MapSource(
            database, request, jobs, commands, sink, may_prefetch=may_prefetch, resumes=resumes
        )
        self._worker = Worker(database, plan, log, shutdown, source, sink)
        self.source, self.printer, self.tally = source, sink.printer, sink.tally
        self.signals = shutdown.signals

    @property
    def has_read_all(self) -> bool:
        return self.source.is_exhausted and not self.source.reader.error

    def run(self, on_attempt: Callable[[Job, MessageRow, Outcome], None] | None = None) -> None:
        self._sink.on_attempt = on_attempt
        self._worker.run()
        self._sink.report_unfinished()
