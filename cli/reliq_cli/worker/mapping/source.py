"""Where the messages of a `map` come from: its jobs, which go into its queue as they arrive."""

import os
from collections.abc import Iterator, Sequence

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.output.streams import say
from reliq_cli.worker.ends import Committer, Source
from reliq_cli.worker.mapping.commands import ItemCommands
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.prefetching import PrefetchingRunner
from reliq_cli.worker.mapping.reader import JobReader
from reliq_cli.worker.mapping.sink import MapSink
from reliq_cli.worker.plan import Plan
from reliq_cli.worker.runner import Runner
from reliq_store.features.calls import batches, maps
from reliq_store.features.calls.maps import Added, MapRequest
from reliq_store.features.steps import revisits
from reliq_store.model import limits
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

_FIRST_BATCH_SECONDS = 0.5


class MapSource(Source):
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        jobs: Iterator[Job],
        commands: ItemCommands,
        sink: MapSink,
        *,
        may_prefetch: bool,
        resumes: bool,
    ) -> None:
        self._database, self._resumes = database, resumes
        self.holder, self.commands, self.wakeup = request.holder, commands, sink.wakeup
        self._commands = commands
        self._map, self._sink, self._may_prefetch = request, sink, may_prefetch
        self.reader = JobReader(jobs, sink.wakeup.set)
        self._taken: list[Job] = []  # and not yet stored

    @property
    def is_exhausted(self) -> bool:
        return self.reader.is_exhausted and not self._taken

    def open(self, pool: HandlerPool, plan: Plan) -> Runner:
        self.reader.start()
        if self._resumes:
            self._say_if_all_new()
        self._sink.printer.start()
        # One slot keeps the input's order, and a backlog's item could pass one that had gone back.
        has_backlog = self._may_prefetch and self._commands.can_wait_for_slots and plan.slots > 1
        if has_backlog:
            self._commands.slots = plan.slots
        return PrefetchingRunner(
            pool,
            plan.slots,
            is_sole=self._map.is_sole,
            may_prefetch=self._may_prefetch,
            has_backlog=has_backlog,
        )

    def _say_if_all_new(self) -> None:
        """A spreadsheet that saves a file again may change every row, as by dropping zeros."""
        keys = [key for job in self.reader.first_batch(_FIRST_BATCH_SECONDS) for key in job.keys]
        if keys and (done := self._database.read(maps.done_if_all_new, self._map, keys)):
            items = "input's items" if self.reader.is_whole else f"first {len(keys):,} items"
            say(
                f"none of the {items} is among the {done:,} done before, so they all run; "
                "an item is known by its exact text"
            )

    def supply(self, commit: Committer) -> None:
        sink = self._sink
        if sink.has_room():
            self._taken = self._taken or self.reader.take()
            if self._taken:
                self._store(commit)
                self._taken = []
                sink.wakeup.set()
        if len(sink.to_forget) >= limits.BATCH:
            commit(lambda change: maps.forget(change, sink.to_forget))
            sink.to_forget = []
        if self.is_exhausted:
            sink.progress.total = sink.tally.read

    def _store(self, commit: Committer) -> None:
        if self._map.name is not None:
            fates, earlier = commit(self._add_each_item).result
            for job, added in zip(self._taken, fates, strict=True):
                self._sort(job, added, earlier)
            return
        items = [job.items[0] for job in self._taken]  # Nothing is remembered, so one will do.
        added = commit(lambda change: maps.add(change, self._map, items)).result
        for job, each in zip(self._taken, added, strict=True):
            job.ids = (each.id,)
            self._sink.expect(job)

    def _add_each_item(
        self, change: UnitOfWork
    ) -> tuple[list[list[Added]], dict[int, batches.Batch]]:
        items = [item for job in self._taken for item in job.items]
        keys = [key for job in self._taken for key in job.keys]
        works = [work for job in self._taken for work in job.works]
        added = maps.add(change, self._map, items, keys, works)
        unsorted = iter(added)
        fates = [[next(unsorted) for _ in job.items] for job in self._taken]
        for job, fate in zip(self._taken, fates, strict=True):
            self._revisit_steps(change, job, fate)
            if len(ids := [each.id for each in fate if each.is_to_run]) > 1:
                job.batch = batches.join(change, ids[0], ids[1:])
        return fates, batches.of(change, [each.id for each in added if each.is_done])

    def _revisit_steps(self, change: UnitOfWork, job: Job, fate: Sequence[Added]) -> None:
        step, places = self._map.step, [n for n, each in enumerate(fate) if each.is_to_run]
        if not (step and step.runs > 1 and places):
            return
        job, is_new = job.part(places), any(each.is_new for each in fate)
        self._commands.scopes.pop(job.keys[0], None)  # This commit may be a second try.
        if script := self._commands.script_in(job):
            texts = map(os.fsdecode, [job.label] if job.label else job.items)
            # A file that is gone, as the item's own step may have moved it, is no change.
            has_inputs = any(work.inputs for work in job.works)
            scope = revisits.start_item(
                *(change, step, script.items, job.shown),
                may_differ=is_new and (has_inputs or any(each.change for each in fate)),
                is_redone=is_new and any(maps.is_redone(self._map, text) for text in texts),
            )
            if scope != script.items:
                self._commands.scopes[job.keys[0]] = scope

    def _sort(self, job: Job, added: Sequence[Added], earlier: dict[int, batches.Batch]) -> None:
        """Each item that does not run leaves its batch."""
        sink, to_run = self._sink, [n for n, each in enumerate(added) if each.is_to_run]
        for place, each in enumerate(added):
            if each.change or not each.is_to_run:
                alone = job.part([place])
                alone.ids = (each.id,)
                if each.withheld:
                    sink.expect(alone)
                    sink.finish(each.id, each.withheld)
                elif each.refusal:
                    sink.refuse(alone, each.refusal)
                    sink.tally.has_guarded |= each.is_guarded
                elif each.change:
                    sink.note_changed(alone, each.change)
                else:
                    sink.skip(alone, earlier.get(each.id))
            if to_run and place == to_run[0]:
                rest = job if len(to_run) == len(added) else job.part(to_run)
                rest.ids = [added[n].id for n in to_run]
                sink.expect(rest)

    def is_spent(self, commit: Committer) -> bool:
        sink = self._sink
        while ids := list(sink.unfinished)[: limits.BATCH]:
            # Another process cancelled, acknowledged or pruned these.
            for message in commit(lambda change: maps.items(change, ids)).result:
                sink.note_if_finished(message)
            for message_id in filter(sink.unfinished.__contains__, ids):
                sink.finish(message_id, "pruned")
            sink.wakeup.set()
        return self.is_exhausted
