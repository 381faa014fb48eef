"""Items that are claimed before they have a slot, so that quick ones share their commits."""

import time
from collections import deque
from collections.abc import Collection, Sequence

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process.spawning import LONGEST_UNRECORDED_SECONDS, NEVER
from reliq_cli.worker.runner import Runner
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.times import micros
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.settings import AT_LEAST_ONCE
from reliq_store.queue import throttling
from reliq_store.queue.claim import Claim

# A commit begins this long before the guardian must stop, so that commands go on during it.
_HEAD_START_SECONDS = 0.01
# Beyond this, what ended during one commit would hold the guardian up until the next was over.
_SLOW_COMMIT_SECONDS = LONGEST_UNRECORDED_SECONDS / 2
# Items have turned slow. What waits goes back, where a pause or a due retry can come before it.
_LONGEST_WAIT_SECONDS = 0.5


def allows_prefetch(policy: Policy) -> bool:
    """Whether nothing depends on an item's starting at the moment of its claim."""
    is_timed = throttling.is_limited(policy) or policy.ttl or policy.downtime
    return not (is_timed or policy.transaction) and policy.delivery == AT_LEAST_ONCE


class PrefetchingRunner(Runner):
    """Takes more claims than it has slots, and starts each as soon as one is free."""

    def __init__(
        self, pool: HandlerPool, slots: int, *, is_sole: bool, may_prefetch: bool, has_backlog: bool
    ) -> None:
        """If nobody else may take its items, their commands may outlast the lease.

        With a backlog, the next few wait in the guardian, so that no slot waits for this process.
        """
        super().__init__(pool, OWN_COMMAND)
        self._slots, self._is_sole, self._may_prefetch = slots, is_sole, may_prefetch
        self._has_backlog = has_backlog
        self._is_store_slow = False
        self._lease_ends = 0.0
        self._observed_at = time.monotonic()
        self._waiting: deque[tuple[Claim, float]] = deque()  # each with when it was claimed

    @property
    def running(self) -> int:
        return min(len(self._batches), self._slots)

    @property
    def has_results(self) -> bool:
        return bool(self.endings) and (not self._waiting or time.monotonic() >= self.record_by)

    def note_recorded(self) -> None:
        """Fits the prefetch to the pace at which items end."""
        if self._may_prefetch and self.endings:
            ran = sum(outcome.kind != outcomes.UNSTARTED for _, outcome in self.endings)
            self.prefetch.observe(ran, self._observed_at, overran=False)
            self._observed_at = time.monotonic()
            if self._has_backlog:
                self._pool.guardian.note_recorded()
                self._is_store_slow = self._observed_at > self.record_by + _SLOW_COMMIT_SECONDS
        self.endings, self.record_by = [], NEVER

    def wanted(self, free: int, prefetch: int, *, is_short: bool) -> tuple[int, int]:
        """Enough to last until the next commit has ended, so that no slot waits for the store."""
        ahead = 0 if is_short else 2 * self.prefetch.count
        in_backlog = len(self._batches) - self.running
        return max(0, free + ahead - len(self._waiting) - in_backlog), 0

    def held(self) -> list[MessageRow]:
        return super().held() + [claim.message for claim, _ in self._waiting]

    def start(self, claims: Sequence[Claim], lease_ends: float) -> None:
        self._lease_ends = NEVER if self._is_sole else lease_ends
        self._waiting += ((claim, time.monotonic()) for claim in claims)
        self._fill_slots()

    def renew(self, lease_ends: float) -> None:
        self._lease_ends = NEVER if self._is_sole else lease_ends
        super().renew(self._lease_ends)

    def stop(self, ids: Collection[int] | None = None, *, at_once: bool = False) -> None:
        self._give_back(ids)
        super().stop(ids, at_once=at_once)

    def collect(self) -> set[str]:
        if self._waiting and time.monotonic() - self._waiting[0][1] > _LONGEST_WAIT_SECONDS:
            self._give_back(None)
            self.prefetch.count = 0
        # After a start it looks again, as a command that can't start has already ended.
        while True:
            known, lacks = len(self.endings), super().collect()
            # No item may overtake one that has come back unstarted.
            if lacks or any(each.kind == outcomes.UNSTARTED for _, each in self.endings[known:]):
                self._give_back(None)
            if not self._fill_slots():
                break
        if self.endings and self.record_by == NEVER:
            since = time.monotonic()
            if self._has_backlog and not self._is_store_slow:
                since = min(since, self._pool.guardian.unrecorded_since) - _HEAD_START_SECONDS
            self.record_by = since + LONGEST_UNRECORDED_SECONDS
        return lacks

    def _fill_slots(self) -> int:
        if time.monotonic() >= self.record_by:  # While the store is down, no more is put at risk.
            return 0
        count = 0
        # The guardian counts only commands, so there is no backlog beside a call to a host.
        is_deep = self._has_backlog and not any(b.handler != OWN_COMMAND for b in self._batches)
        while self._waiting:
            is_deep = is_deep and self._waiting[0][0].handler == OWN_COMMAND
            if len(self._batches) >= self._slots + (self.prefetch.count // 2 if is_deep else 0):
                break
            claim, claimed_at = self._waiting.popleft()
            waited = micros(time.monotonic() - claimed_at)
            claim.message.started_at = (claim.message.started_at or 0) + waited
            super().start([claim], self._lease_ends)
            count += 1
        self._pool.guardian.flush()
        return count

    def _give_back(self, ids: Collection[int] | None) -> None:
        waiting, self._waiting = self._waiting, deque()
        for claim, claimed_at in waiting:
            if ids is None or claim.message.id in ids:
                self.endings.append((claim.message, Outcome(outcomes.UNSTARTED)))
            else:
                self._waiting.append((claim, claimed_at))
