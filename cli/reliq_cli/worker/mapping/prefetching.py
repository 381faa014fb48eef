"""Items that are claimed before they have a slot, so that quick ones share their commits."""

import time
from collections import deque
from collections.abc import Collection, Sequence

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.runner import Runner
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.settings import AT_LEAST_ONCE
from reliq_store.queue import throttling
from reliq_store.queue.claim import Claim


def allows_prefetch(policy: Policy) -> bool:
    """Whether nothing depends on an item's starting at the moment of its claim."""
    is_timed = throttling.is_limited(policy) or policy.ttl or policy.downtime
    return not (is_timed or policy.transaction) and policy.delivery == AT_LEAST_ONCE


class PrefetchingRunner(Runner):
    """Takes more claims than it has slots, and starts each as soon as one is free."""

    def __init__(self, pool: HandlerPool, slots: int, *, is_sole: bool) -> None:
        """If nobody else may take its items, their commands may outlast the lease."""
        super().__init__(pool, OWN_COMMAND)
        self._slots, self._is_sole = slots, is_sole
        self._lease_ends = 0.0
        self._observed_at = time.monotonic()
        self.waiting: deque[Claim] = deque()

    def note_recorded(self, count: int) -> None:
        """Fits the prefetch to the pace at which items end."""
        self.prefetch.observe(count, self._observed_at, overran=False)
        self._observed_at = time.monotonic()

    def held(self) -> list[MessageRow]:
        return super().held() + [claim.message for claim in self.waiting]

    def start(self, claims: Sequence[Claim], lease_ends: float) -> None:
        self._lease_ends = NEVER if self._is_sole else lease_ends
        self.waiting += claims
        self._fill_slots()

    def renew(self, lease_ends: float) -> None:
        self._lease_ends = NEVER if self._is_sole else lease_ends
        super().renew(self._lease_ends)

    def stop(self, ids: Collection[int] | None = None, *, at_once: bool = False) -> None:
        self._give_back(ids)
        super().stop(ids, at_once=at_once)

    def collect(self) -> set[str]:
        while not (lacks := super().collect()):
            if not self._fill_slots():  # Else look again: one that can't start has already ended.
                return lacks
        self._give_back(None)
        return lacks

    def _fill_slots(self) -> int:
        count = min(len(self.waiting), self._slots - self.running)
        for _ in range(count):
            super().start([self.waiting.popleft()], self._lease_ends)
        return count

    def _give_back(self, ids: Collection[int] | None) -> None:
        waiting, self.waiting = self.waiting, deque()
        for claim in waiting:
            if ids is None or claim.message.id in ids:
                self.endings.append((claim.message, Outcome(outcomes.UNSTARTED)))
            else:
                self.waiting.append(claim)
