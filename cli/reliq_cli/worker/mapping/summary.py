"""A `map` as a whole: one run of its job if it has a label, and the notice of how it went."""

import os
import time
from collections.abc import Sequence

from reliq_cli.output.streams import complain
from reliq_cli.process import destination, environment, surroundings
from reliq_cli.process.spawning import Spawn
from reliq_cli.worker.mapping import verdict
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.worker import MapWorker
from reliq_store import lazy
from reliq_store.features.calls import callers
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.history import recording
from reliq_store.features.history.runs import Run, RunOutcome
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.model.outcomes import FAILED, Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD
from reliq_store.model.times import micros
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.alerts import events, unusual
    from reliq_store.features.history import failures

# The notices that it posted, and if it failed, what differs from its last success.
_Told = tuple[list[int], "list[failures.Change]"]


class Summary:
    """Make it as the map starts, and add each attempt as it is recorded."""

    def __init__(self, worker: MapWorker, argv: Sequence[str], env: dict[str, str]) -> None:
        self._worker, self._argv, self._started_at = worker, argv, time.monotonic()
        self._surroundings = surroundings.of_spawn(Spawn(argv, environment.with_reliq(env)))
        self._attempts = self._failures = self._cpu = self._memory = 0
        self._failure: tuple[Outcome, Job] | None = None  # the last, of an item that died if any
        self._has_deaths = False

    def add(self, job: Job, message: MessageRow, outcome: Outcome) -> None:
        cpu, memory = outcome.usage or (0, 0)
        self._cpu, self._memory = self._cpu + cpu, max(self._memory, memory)
        self._attempts = max(self._attempts, message.failures + (outcome.kind != FAILED))
        if outcome.kind == FAILED:
            self._failures += 1
            if message.state == DEAD or not self._has_deaths:
                self._failure, self._has_deaths = (outcome, job), message.state == DEAD

    def write(self, database: Database, request: MapRequest) -> _Told:
        worker = self._worker
        is_news = bool(worker.tally.failed and worker.policy.notify and not worker.signals)
        try:
            if is_news or worker.policy.label:
                return database.write(self._write, request, is_news=is_news)
        except STORE_TROUBLE as trouble:
            lost = "a notice may not have been sent" if is_news else "its history may lack this run"
            complain(f"{lost}: {trouble}")
        return [], []

    def _write(self, change: UnitOfWork, request: MapRequest, *, is_news: bool) -> _Told:
        tally, policy, posted = self._worker.tally, self._worker.policy, []
        changes = []
        # If its lease has run out, a sweep has recorded the run.
        if policy.label and callers.begin_ending(change, request.holder.token):
            changes = self._record(change, policy.label)
        if is_news:
            counts = request.queue, request.template, tally.failed, tally.read
            posted = events.post_map(change, *counts, changes, is_kept=request.name is not None)
        elif policy.label and policy.notify:
            urls = policy.notify
            posted = unusual.post(change, policy.label, request.queue, urls, is_callers=True)
        return posted, changes

    def _record(self, change: UnitOfWork, label: str) -> "list[failures.Change]":
        worker, tally = self._worker, self._worker.tally
        outcome: RunOutcome = "succeeded" if verdict.has_passed(worker) else "failed"
        if outcome == "succeeded" and tally.skipped and not tally.done:
            return []  # As for a name that is done, nothing ran.
        if worker.signals or isinstance(worker.printer.error, BrokenPipeError):
            outcome = "cancelled"
        duration, memory = micros(time.monotonic() - self._started_at), self._memory or None
        run = Run(
            at=change.now,
            outcome=outcome,
            attempts=self._attempts,
            failures=self._failures,
            duration=duration,
            cpu=self._cpu,
            peak_memory=memory,
        )
        if self._failure and outcome != "cancelled":
            failure, job = self._failure
            words = [*self._argv, *map(os.fsdecode, job.items)]
            log = failure.stdout if destination.of_stdout() == "log" else b""
            error = failures.error_in(failure.stderr, words) or failures.error_in(log, words)
            run = run._replace(fault=failure.fault, detail=error)
        facts = recording.as_facts(change.actor, self._surroundings, duration, memory)
        return recording.record(change, label, run, facts, is_partial=tally.skipped > 0)
