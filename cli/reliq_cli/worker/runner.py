"""The attempts that a worker is running: claims go in, and endings come out."""

from collections.abc import Collection, Sequence

from reliq_cli.handlers.batch import Batch
from reliq_cli.handlers.call import Call, http_options
from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process import live_output, shortage
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.prefetch import Prefetch
from reliq_store.model.rows import MessageRow
from reliq_store.policy.handlers import Handler
from reliq_store.queue.claim import Claim
from reliq_store.queue.leases import Ending
from reliq_store.queue.next_state import is_at_most_once
from reliq_store.storage.database import Database


class Runner:
    def __init__(self, pool: HandlerPool, own_handler: Handler | None) -> None:
        self._pool = pool
        self._own_handler = own_handler
        self._batches: list[Batch] = []
        self.prefetch = Prefetch()
        self.endings: list[Ending] = []
        self.record_by = NEVER  # for endings that may wait for others to share their commit

    @property
    def has_results(self) -> bool:
        """That are to be recorded at once."""
        return bool(self.endings)

    def note_recorded(self) -> None:
        self.endings = []

    def wanted(self, free: int, prefetch: int, *, is_short: bool) -> tuple[int, int]:
        """How many slots a tick should fill, and how many claims it may put behind each."""
        return free, prefetch

    @property
    def running(self) -> int:
        """How many slots are in use."""
        return len(self._batches)

    def held(self) -> list[MessageRow]:
        held = []
        for batch in self._batches:
            held += [call.message for call in batch.pending]
            if batch.ended:
                held += [message for message, _ in batch.ended]
        return held

    def start(self, claims: Sequence[Claim], lease_ends: float) -> None:
        """Fills one slot. The claims all have the same handler."""
        handler = claims[0].handler
        assert handler
        calls = Call.of_all(claims)
        if handler.is_url:
            [(message, _, policy, _)] = claims
            options = http_options(message, policy, handler, self._own_handler)
            may_repeat = not is_at_most_once(message, policy)
            calls = [calls[0]._replace(http=options._replace(may_repeat=may_repeat))]
        self._batches.append(self._pool.start(calls, lease_ends))
        if self.prefetch.count:
            self.prefetch.note_claim(claims[0])

    def renew(self, lease_ends: float) -> None:
        self._pool.renew(self._batches, lease_ends)

    @property
    def output_due_at(self) -> float:
        due_at = NEVER
        for batch in self._batches:
            if batch.output:
                due_at = min(due_at, batch.output.due_at)
        return due_at

    def save_output(self, database: Database) -> None:
        """Makes a commit if what the handlers have printed is due in the store."""
        if self.output_due_at != NEVER:
            live_output.save(database, [batch.output for batch in self._batches if batch.output])

    def stop(self, ids: Collection[int] | None = None, *, at_once: bool = False) -> None:
        """Stops the handlers of these messages, or with None, all of them."""
        for batch in self._batches:
            if ids is None or any(call.message.id in ids for call in batch.pending):
                self._pool.stop(batch, at_once=at_once)

    def collect(self) -> set[str]:
        """Moves what has ended to `endings`. Returns any shortages that held calls back."""
        lacks: set[str] = set()
        for batch in self._batches[:]:
            if batch.pending and not (batch.ended and batch.is_overdue):
                continue
            ended, batch.ended = batch.ended, []
            if batch.handler.is_long_lived and not batch.is_shared:
                self.prefetch.observe(len(ended), batch.began_at, overran=batch.is_overdue)
            for _, outcome in ended:
                if outcome.stderr and (lack := shortage.reported_in(outcome)):
                    lacks.add(lack)
            self.endings += ended
            if not batch.pending:
                self._batches.remove(batch)
        return lacks
