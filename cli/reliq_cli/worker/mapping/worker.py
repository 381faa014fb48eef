"""The worker of a `map`. It adds items to its queue as they arrive, and prints what they print."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain

from reliq_cli.output.progress import Progress
from reliq_cli.process import enclosing, spawning
from reliq_cli.process.spawning import Exit
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.loop import Worker
from reliq_cli.worker.mapping.commands import ItemCommands
from reliq_cli.worker.mapping.items import Item, ItemKeys, ItemReader, Wakeup
from reliq_cli.worker.mapping.prefetching import PrefetchingRunner, allows_prefetch
from reliq_cli.worker.mapping.printer import Printer, Printout
from reliq_cli.worker.plan import UNTIL_EMPTY, Plan
from reliq_store.features.calls import maps, remembered
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.workers.tick import Tick, TickRequest
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import DEAD, DONE, FINISHED, WAITING
from reliq_store.model.text import quoted
from reliq_store.model.times import relative
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.storage.database import Commit, Database, T
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork, batches

# Items that have been read and not yet printed. Until the input ends there is no total for an ETA.
_MOST_AHEAD = 50_000
_MOST_BYTES_AHEAD = 8 << 20
_MOST_UNPRINTED = 64
MOST_NAMED = 10
_LONGEST_UNRECORDED_SECONDS = 0.05  # for an item that has ended, while prefetched ones run


class Tally:
    def __init__(self) -> None:
        self.read = self.done = self.skipped = self.failed = self.cut = self.changed = 0
        self.failures: list[str] = []  # the first few, each with its fault
        self.refused: list[str] = []  # each that is done, but not for its file as it is now
        self.unheld: list[str] = []  # for each item that is done and can't be printed, why


class _Log(WorkerLog):
    def tick(self, tick: Tick, running: int) -> None:
        """The printer tells of each item, after its output."""


class MapWorker(Worker):
    def __init__(
        self,
        database: Database,
        request: MapRequest,
        items: Iterator[Item],
        slots: int,
        *,
        env: Mapping[str, str],
        script: enclosing.Script | None,
        in_order: bool,
        tags: bool,
        fails_fast: bool,
    ) -> None:
        plan = Plan([request.queue], OWN_COMMAND, slots, request.holder.lease, 0, UNTIL_EMPTY)
        log = _Log()
        log.progress.is_wanted = False
        self._item_commands = ItemCommands(database, request, env, script)
        super().__init__(database, plan, log, commands=self._item_commands)
        self.scope = self.scope._replace(holder=request.holder, is_caller=True)
        self._map, self._fails_fast = request, fails_fast
        self.policy = database.read(Snapshot.queue_policy, request.queue)
        # A named map records each success before the next start, so that a kill repeats few.
        self._may_prefetch = (
            request.name is None and not fails_fast and allows_prefetch(self.policy)
        )
        self._wakeup = Wakeup()
        self._progress = Progress("items", with_eta=True)
        self._keys = ItemKeys() if script or request.name is not None else None
        self._taken: tuple[list[Item], list[str]] | None = None  # and not yet stored, with keys
        self._unfinished: dict[int, tuple[int, bytes]] = {}  # by id: the position, and the item
        self._unfinished_bytes = 0
        self._sent: set[int] = set()  # printed, and waiting for their acks
        self._to_forget: list[int] = []
        self._waits_for_printer = self._is_behind = False
        self.reader = ItemReader(items, self._wakeup.set)
        self.printer = Printer(self._progress, self._on_printed, in_order=in_order, tags=tags)
        self.tally = Tally()

    @property
    def signals(self) -> list[int]:
        return self._shutdown.signals

    def _open(self, stack: ExitStack, log_stack: ExitStack) -> None:
        super()._open(stack, log_stack)
        self._runner = self._prefetcher = PrefetchingRunner(
            self._pool, self._plan.slots, is_sole=self._map.is_sole
        )
        self._wakeups[self._wakeup.fileno()] = self._wakeup
        self.reader.start()
        self.printer.start()

    def _commit(self, operation: Callable[[UnitOfWork], T]) -> Commit[T]:
        """An item's fingerprint is recorded no later than its success."""
        works = self._item_commands.works

        def with_works(change: UnitOfWork) -> T:
            result = operation(change)
            for message_id, work in works.items():
                remembered.save(change, message_id, work)
            return result

        done = super()._commit(with_works)
        works.clear()
        return done

    def _on_printed(self) -> None:
        if self._waits_for_printer or self.printer.error:
            self._wakeup.set()

    def _run_tick(self) -> None:
        if self.printer.error and not self._shutdown.has_stopped_handlers:
            self._shutdown.stop_now()
        self._waits_for_printer = True  # Set first, or the printer could empty its queue unheard.
        is_behind = self.printer.backlog > max(_MOST_UNPRINTED, 2 * self._plan.slots)
        has_room = self.tally.read - self.printer.printed < _MOST_AHEAD
        self._waits_for_printer = is_behind or not has_room
        self._is_behind = is_behind
        may_add = has_room and not is_behind and self._unfinished_bytes < _MOST_BYTES_AHEAD
        has_added = may_add and self._shutdown.is_claiming and self._add_items()
        if len(self._to_forget) >= limits.BATCH:
            self._commit(lambda change: maps.forget(change, self._to_forget))
            self._to_forget = []
        super()._run_tick()
        if has_added:
            self._tick_at = time.monotonic()

    def _add_items(self) -> bool:
        if self._taken is None:
            items = self.reader.take()
            if not items:
                return False
            self._taken = items, self._keys.of([i.text for i in items]) if self._keys else []
        items, keys = self._taken
        texts, works = zip(*items, strict=True)
        added = self._commit(lambda change: maps.add(change, self._map, texts, keys, works)).result
        self._taken = None
        for number, (message_id, is_done, is_withheld, change) in enumerate(added):
            item = texts[number]
            if is_done and change:
                self.tally.refused.append(f"{_shown(item)} is done, but {change}")
                self.printer.add(Printout(item, self.tally.read))
            elif is_done:
                self.tally.skipped += 1
                self.printer.add(Printout(item, self.tally.read, self._stored_stdout(message_id)))
            else:
                self._unfinished[message_id] = (self.tally.read, item)
                self._unfinished_bytes += len(item)
                if keys:
                    self._item_commands.keyed[message_id] = (items[number], keys[number])
            if change and not is_done:
                self.tally.changed += 1
                if self.tally.changed <= MOST_NAMED:
                    self.printer.add(
                        Printout(item, remark=f"{_shown(item)} runs again, as {change}")
                    )
            self._progress.done += is_done
            self.tally.read += 1
            if is_withheld:
                self._finish(message_id, "it is at-most-once and may have run", None)
        return True

    def _stored_stdout(self, message_id: int) -> Iterator[bytes]:
        """Read only when the printer comes to it."""
        kept = self._database.read(maps.stored_stdout, message_id)
        if (kept.is_cut or kept.is_masked) and self._map.needs_output:
            self.tally.cut += 1
        else:
            yield kept.data

    def _request(self) -> TickRequest:
        request = super()._request()
        # The commit that records a death must not also start the next item.
        may_die = self._fails_fast and any(o.kind == outcomes.FAILED for _, o in request.endings)
        if may_die or self._is_behind or self._prefetcher.waiting:
            return request._replace(free_slots=0, prefetch=0)
        is_at_full_speed = request.free_slots and self._capacity.slots == self._plan.slots
        ahead = self._prefetcher.prefetch.count if is_at_full_speed else 0
        return request._replace(free_slots=request.free_slots + ahead, prefetch=0)

    def _has_results(self) -> bool:
        return super()._has_results() and not self._prefetcher.waiting

    def _collect(self) -> None:
        super()._collect()
        if self._prefetcher.waiting and self._prefetcher.endings and not self._outage:
            self._tick_at = min(self._tick_at, time.monotonic() + _LONGEST_UNRECORDED_SECONDS)

    def _account_for(self, tick: Tick, request: TickRequest) -> None:
        super()._account_for(tick, request)
        if self._may_prefetch and request.endings:
            self._prefetcher.note_recorded(len(request.endings))
        for message, outcome in tick.reported:
            self._report(message, outcome, tick.now)
        for message in tick.decided:
            self._note_if_finished(message)
        if self._fails_fast and request.endings and not request.free_slots:
            self._tick_at = time.monotonic()
        if self.reader.is_exhausted:
            self._progress.total = self.tally.read

    def _report(self, message: MessageRow, outcome: Outcome, now: int) -> None:
        ended = self._item_commands.exits.pop(message.id, None)
        if outcome.kind == outcomes.UNSTARTED or message.id not in self._unfinished:
            return
        position, item = self._unfinished[message.id]
        stdout, stderr = (
            (_whole(ended, 1), _whole(ended, 2)) if ended else ([outcome.stdout], [outcome.stderr])
        )
        if message.state in (DONE, WAITING) and message.id not in self._sent:
            self._sent.add(message.id)
            if ended and ended.offsets[0] and not ended.spools[1].is_whole:
                self.tally.unheld.append(str(ended.spools[1].trouble))
                stdout = ()
            open_pipes = ended.open_pipes if ended else {}
            self.printer.add(Printout(item, position, stdout, stderr, open_pipes=open_pipes))
        elif ended and ended.cause == spawning.NOT_STARTED:
            self.printer.add(Printout(item, complaint=ended.why_not_started))
        else:
            remark = None
            if outcome.kind == outcomes.FAILED and message.state not in FINISHED:
                again = relative(max(message.due_at or 0, now + 1000), now)
                remark = f"{_shown(item)} failed with {message.fault}; retrying {again}"
            self.printer.add(Printout(item, None, (), chain(stdout, stderr), remark))
        self._note_if_finished(message)

    def _note_if_finished(self, message: MessageRow) -> None:
        if message.state in FINISHED and message.id in self._unfinished:
            self._finish(message.id, message.state, message.fault)

    def _finish(self, message_id: int, state: str, fault: str | None) -> None:
        position, item = self._unfinished.pop(message_id)
        self._unfinished_bytes -= len(item)
        self._item_commands.keyed.pop(message_id, None)
        self._progress.done += 1
        if message_id in self._sent:
            self._sent.remove(message_id)
        else:
            self.printer.add(Printout(item, position))
        if state == DONE:
            self.tally.done += 1
            self._to_forget += [message_id] if self._map.name is None else []
            return
        self.tally.failed += 1
        if len(self.tally.failures) < MOST_NAMED:
            self.tally.failures.append(f"{_shown(item)}: {fault if state == DEAD else state}")
        if self._fails_fast and state == DEAD:
            self._shutdown.claims_left = float("-inf")

    def _is_out_of_work(self) -> bool:
        if not super()._is_out_of_work():
            return False
        if self._unfinished:  # Another process cancelled, acknowledged or pruned these.
            for ids in batches(list(self._unfinished)):
                for message in self._database.read(maps.items, ids):
                    self._finish(message.id, message.state, message.fault)
            for message_id in list(self._unfinished):
                self._finish(message_id, "pruned", None)
            self._tick_at = time.monotonic()
        return self.reader.is_exhausted and self._taken is None


def _whole(ended: Exit, descriptor: int) -> Iterable[bytes]:
    """Or only its end, if there was no room for more."""
    spool = ended.spools.get(descriptor)
    return (
        spool if spool and spool.is_whole else [ended.stdout if descriptor == 1 else ended.stderr]
    )


def _shown(item: bytes) -> str:
    return quoted(os.fsdecode(item))
