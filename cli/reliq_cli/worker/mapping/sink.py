"""Where the jobs of a `map` end: on its output, in its tally, and in its reports."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from reliq_cli.output.progress import Progress
from reliq_cli.process import spawning
from reliq_cli.process.spawning import Exit
from reliq_cli.worker.ends import Sink
from reliq_cli.worker.mapping.commands import ItemCommands
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.printer import Printer, Printout
from reliq_cli.worker.mapping.reader import Wakeup
from reliq_cli.worker.shutdown import Shutdown
from reliq_store import lazy
from reliq_store.features.calls import batches, maps, remembered
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.workers.tick import Tick
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, FINISHED, WAITING
from reliq_store.model.times import relative
from reliq_store.queue.leases import Ending
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_cli.worker.mapping import cases, reports
    from reliq_store.model import stderr as error_lines

MOST_NAMED = 10
# Jobs that have been read and not yet printed. Until the input ends there is no total for an ETA.
_MOST_AHEAD = 50_000
_MOST_AHEAD_WITH_RESULTS = 5_000
_MOST_BYTES_AHEAD = 8 << 20
_MOST_UNPRINTED = 64
_LOOK_SECONDS = 1.0  # for batches that another process has ended


class Tally:
    """It counts items."""

    def __init__(self) -> None:
        self.read = self.done = self.skipped = self.failed = self.cut = self.changed = 0
        self.stopped = 0  # in mid-run, so they may have done their work
        self.failures: list[str] = []  # the first few, each with its fault
        self.refused: list[str] = []  # each that has changed, but must not run again unasked
        self.has_guarded = False  # among those: one that is at-most-once
        self.retried_fault: str | None = None  # the latest that another attempt followed
        self.unheld: list[str] = []  # for each job that is done and can't be printed, why
        self.unskipped: dict[batches.Batch, int] = {}  # of earlier batches that printed something


class MapSink(Sink):
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        commands: ItemCommands,
        shutdown: Shutdown,
        files: "reports.Reports | None",
        item_cases: "cases.ItemCases | None",
        *,
        slots: int,
        in_order: bool,
        tags: bool,
        fails_fast: bool,
    ) -> None:
        self._database, self._map, self._commands = database, request, commands
        self._shutdown, self._files = shutdown, files
        self._slots, self._fails_fast = slots, fails_fast
        self.unfinished = commands.jobs
        self.wakeup = Wakeup()
        self.progress = Progress("items", with_eta=True)
        self.printer = Printer(self.progress, self._on_printed, in_order=in_order, tags=tags)
        self.tally = Tally()
        self._cases = item_cases
        self.to_forget: list[int] = []
        self.on_attempt: Callable[[Job, MessageRow, Outcome], None] | None = None
        self._positions = self._unfinished_bytes = 0
        self._waits_for_printer = self._is_behind = self._has_batches = False
        self._looks_at = 0.0
        commands.show = lambda line: self.printer.add(Printout(b"", trace=line))

    def _on_printed(self) -> None:
        if self._waits_for_printer or self.printer.error:
            self.wakeup.set()

    def has_room(self) -> bool:
        """For more jobs."""
        if self.printer.error and not self._shutdown.has_stopped_handlers:
            self._shutdown.stop_now()
        self._waits_for_printer = True  # Set first, or the printer could empty its queue unheard.
        self._is_behind = self.printer.backlog > max(_MOST_UNPRINTED, 2 * self._slots)
        most = _MOST_AHEAD_WITH_RESULTS if self._files else _MOST_AHEAD
        self._waits_for_printer = self._is_behind or self._positions - self.printer.printed >= most
        is_small = self._unfinished_bytes < _MOST_BYTES_AHEAD or len(self.unfinished) <= self._slots
        return is_small and not self._waits_for_printer and self._shutdown.is_claiming

    def _place(self, job: Job) -> None:
        job.position = self._positions
        self._positions += 1
        self.tally.read += len(job.items)

    def expect(self, job: Job) -> None:
        self._place(job)
        self.unfinished[job.ids[0]] = job
        self._unfinished_bytes += job.size
        self._has_batches |= len(job.ids) > 1

    def note_changed(self, job: Job, change: str) -> None:
        self.tally.changed += 1
        if self.tally.changed <= MOST_NAMED:
            self.printer.add(Printout(b"", remark=f"{job.shown} runs again, as {change}"))

    def refuse(self, job: Job, why: str) -> None:
        self._place(job)
        self.progress.done += 1
        self.tally.refused.append(f"{job.shown} {why}")
        self.printer.add(Printout(job.name, job.position))
        if self._cases:
            self._cases.finish(job, DEAD, "it has run, but has changed")
        if self._files:
            result = reports.Result(reports.FAILED, None, None, b"", f"it {why}")
            self.printer.add(Printout(b"", afterwards=partial(self._files.add, job, result)))

    def skip(self, job: Job, batch: batches.Batch | None) -> None:
        self._place(job)
        self.progress.done += 1
        self.tally.skipped += 1
        if self._cases:
            self._cases.finish(job)
        if self._commands.additions:
            self._commands.additions.write_again(job)
        if batch and self._map.needs_output:
            unskipped = self.tally.unskipped.pop(batch, batch.size) - 1
            self.tally.unskipped |= {batch: unskipped} if unskipped else {}
        self.printer.add(Printout(job.name, job.position, self._stored_stdout(job)))

    def _stored_stdout(self, job: Job) -> Iterator[bytes]:
        """Read only when the printer comes to it."""
        kept = self._database.read(maps.stored_stdout, job.ids[0])
        is_lost = (kept.is_cut or kept.is_masked) and self._map.needs_output
        self.tally.cut += is_lost
        stdout, error = (b"", "its stored output is not whole") if is_lost else (kept.data, "")
        if self._files and self._files.keeps_all:
            attempts, seconds = self._database.read(maps.effort, job.ids[0])
            self._files.add(job, reports.Result(reports.DONE, attempts, seconds, stdout, error))
        elif self._files:
            self._files.add(job, reports.Result(reports.DONE, None, None, b"", ""))
        yield stdout

    def allows_claims(self, endings: Sequence[Ending]) -> bool:
        # The commit that records a death must not also start the next item.
        if self._fails_fast and any(outcome.kind == outcomes.FAILED for _, outcome in endings):
            self.wakeup.set()
            return False
        return not self._is_behind

    def record(self, change: UnitOfWork, tick: Tick) -> None:
        """An item's fingerprint is recorded no later than its success."""
        for message_id, work in self._commands.works.items():
            remembered.save(change, message_id, work)
        if self._commands.additions:
            self._commands.additions.record(change)
        if self._has_batches:
            self._record_batches(change, tick)

    def _record_batches(self, change: UnitOfWork, tick: Tick) -> None:
        ended = [message for message, _ in tick.reported] + tick.decided
        claimed = [claim.message for batch in tick.batches for claim in batch]
        for messages, record in (ended, batches.follow), (claimed, batches.start):
            for message in messages:
                if (job := self.unfinished.get(message.id)) and len(job.ids) > 1:
                    record(change, message, job.ids[1:])
        if time.monotonic() > self._looks_at:
            self._looks_at = time.monotonic() + _LOOK_SECONDS
            jobs = self.unfinished.values()
            batches.follow_others(change, {j.ids[0]: j.ids[1:] for j in jobs if len(j.ids) > 1})

    def take(self, tick: Tick) -> None:
        self._commands.works.clear()
        for message, outcome in tick.reported:
            ended = self._commands.exits.pop(message.id, None)
            if self._commands.additions:
                self._commands.additions.note_recorded(message.id)
            if outcome.kind != outcomes.UNSTARTED and message.id in self.unfinished:
                self._print_attempt(message, outcome, ended, tick.now)
                if self._cases:
                    self._cases.note_attempt(self.unfinished[message.id], outcome, ended)
                if self.on_attempt:
                    self.on_attempt(self.unfinished[message.id], message, outcome)
                self.note_if_finished(message)
                if outcome.kind == outcomes.INTERRUPTED and message.id in self.unfinished:
                    self.tally.stopped += len(self.unfinished[message.id].items)
        for message in tick.decided:
            self.note_if_finished(message)

    def _print_attempt(
        self, message: MessageRow, outcome: Outcome, ended: Exit | None, now: int
    ) -> None:
        job = self.unfinished[message.id]
        stdout, stderr = (
            (_whole(ended, 1), _whole(ended, 2)) if ended else ([outcome.stdout], [outcome.stderr])
        )
        if self._files:  # A failure's is masked, and only its end.
            is_success = outcome.kind == outcomes.SUCCEEDED
            job.stdout, job.stderr = stdout if is_success else [outcome.stdout], outcome.stderr
        if message.state in (DONE, WAITING) and not job.is_printed:
            job.is_printed = True
            if ended and ended.offsets[0] and not ended.spools[1].is_whole:
                self.tally.unheld.append(str(ended.spools[1].trouble))
                stdout, job.stdout = (), None
            pipes = ended.open_pipes if ended else {}
            self.printer.add(Printout(job.name, job.position, stdout, stderr, open_pipes=pipes))
        elif ended and ended.cause == spawning.NOT_STARTED:
            self.printer.add(Printout(job.name, complaint=ended.why_not_started))
        elif not ended and outcome.fault == spawning.NOT_STARTED:
            self.printer.add(Printout(job.name, complaint=os.fsdecode(outcome.stderr).strip()))
        else:
            remark = None
            if outcome.kind == outcomes.FAILED and message.state not in FINISHED:
                self.tally.retried_fault = message.fault
                again = relative(max(message.due_at or 0, now + 1000), now)
                remark = f"{job.shown} failed with {message.fault}; retrying {again}"
            self.printer.add(Printout(job.name, None, (), chain(stdout, stderr), remark))

    def note_if_finished(self, message: MessageRow) -> None:
        if message.state in FINISHED and message.id in self.unfinished:
            self.finish(message.id, message.state, message.fault, message.attempts)

    def finish(
        self, message_id: int, state: str, fault: str | None = None, attempts: int | None = None
    ) -> None:
        job = self.unfinished.pop(message_id)
        self._unfinished_bytes -= job.size
        self.progress.done += len(job.items)
        if not job.is_printed:
            self.printer.add(Printout(job.name, job.position))
        cause = "" if state == DONE else str(fault if state == DEAD else state)
        if self._cases:
            self._cases.finish(job, state, cause)
        if self._files:
            note = partial(self._add_result, job, state, cause, attempts)
            self.printer.add(Printout(b"", afterwards=note))
        if state == DONE:
            self.tally.done += len(job.items)
            self.to_forget += [message_id] if self._map.name is None else []
            return
        self.tally.failed += len(job.items)
        self.progress.label = f"items ({self.tally.failed:,} failed)"
        if len(self.tally.failures) < MOST_NAMED:
            self.tally.failures.append(f"{job.shown}: {cause}")
        if self._fails_fast and state == DEAD:
            self._shutdown.claims_left = float("-inf")

    def report_unfinished(self) -> None:
        """They are cancelled as the call ends."""
        for job in self.unfinished.values():
            if self._cases:
                self._cases.finish(job, CANCELLED)
            if self._files:
                note = partial(self._add_result, job, CANCELLED, "", None)
                self.printer.add(Printout(b"", afterwards=note))

    def _add_result(self, job: Job, state: str, cause: str, attempts: int | None) -> None:
        """In the printer's thread, as output may be long."""
        assert self._files
        said = error_lines.last_error_line(job.stderr) if cause else ""
        stdout = _at_most(job.stdout or (), limits.BODY_BYTES) if self._files.keeps_all else b""
        if stdout is None:
            self.tally.unheld.append("a result has room for 16 MiB")
        if stdout is None or job.stdout is None:
            said = "its output could not be held"
        status = state if state in (DONE, CANCELLED) else reports.FAILED
        error = ": ".join(filter(None, [cause, said]))
        self._files.add(job, reports.Result(status, attempts, job.seconds, stdout or b"", error))


def _at_most(chunks: Iterable[bytes], limit: int) -> bytes | None:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            return None
    return bytes(data)


def _whole(ended: Exit, descriptor: int) -> Iterable[bytes]:
    """Or only its end, if there was no room for more."""
    spool = ended.spools.get(descriptor)
    return (
        spool if spool and spool.is_whole else [ended.stdout if descriptor == 1 else ended.stderr]
    )
