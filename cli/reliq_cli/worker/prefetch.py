"""How many messages to prefetch for a Python or stream handler."""

import time

from reliq_store.model import limits
from reliq_store.queue.claim import Claim, may_prefetch

_BATCH_SECONDS = 0.05
_MOST = limits.BATCH - 1


class Prefetch:
    def __init__(self) -> None:
        self.count = 0
        self.unbatched: set[str] = set()  # queues whose latest claim allowed none behind it

    def note_claim(self, claim: Claim) -> None:
        if claim.handler and may_prefetch(claim.policy, claim.handler):
            self.unbatched.discard(claim.message.queue)
        else:
            self.unbatched.add(claim.message.queue)

    def observe(self, ended: int, began_at: float, *, overran: bool) -> None:
        """Grows by steps, as a few quick messages say little about the next thousand."""
        fits = int(ended * _BATCH_SECONDS / max(time.monotonic() - began_at, 1e-6))
        self.count = 0 if overran else max(0, min(fits - 1, max(self.count, 4 * ended), _MOST))
