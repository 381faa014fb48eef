"""The worker's side of a handler host: one batch at a time, with a result for each message."""

import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from reliq_cli.process import spawning
from reliq_cli.process.channel import Channel
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.guardian.job import NEVER
from reliq_cli.process.spawning import Exit, Spawn, own_argv
from reliq_cli.worker.handlers import host
from reliq_cli.worker.handlers.requests import time_allowed
from reliq_store.dispatch.claim import Claim
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow

# What was prefetched and has not started by then goes back, to be run by someone else.
_PREFETCH_SECONDS = 0.25
_START_UP_SECONDS = 30.0
_SUCCESS = Outcome(outcomes.SUCCEEDED)
_UNSTARTED = Outcome(outcomes.UNSTARTED)


class HostClient:
    def __init__(self, guardian: Guardian, kind: str, folder: str, location: str) -> None:
        self.identity = (kind, folder)
        self._guardian = guardian
        self.channel, theirs = Channel.pair()
        env = {"RELIQ_DB": location, "RELIQ_TX": None}
        spawn = Spawn(own_argv("reliq_cli.worker.handlers.host", kind), env, folder)
        self.job = guardian.start(spawn, NEVER, lend=theirs)
        theirs.close()
        self.is_reusable = True
        self._is_ready = False
        self._requests: Sequence[Any] = ()
        self.lease_ends = NEVER
        self._stopped_for: MessageRow | None = None
        self._times_out_at = self._start_by = NEVER
        self.pending: deque[Claim] = deque()
        self.ended: list[tuple[MessageRow, Outcome]] = []
        self.is_overdue = False  # so what has ended should not wait for the rest
        self.is_busy = False
        self.began_at = 0.0

    def begin(self, claims: Sequence[Claim], requests: Sequence[Any], lease_ends: float) -> None:
        self.pending.extend(claims)
        self._requests = requests
        self.is_busy, self.is_overdue = True, False
        self.renew(lease_ends)
        if self._is_ready:
            self._send()
        else:
            allowed = time_allowed(claims[0]) or NEVER
            self._times_out_at = time.monotonic() + max(
                allowed, min(10 * allowed, _START_UP_SECONDS)
            )

    def renew(self, lease_ends: float) -> None:
        self.lease_ends = lease_ends
        self._guardian.renew(self.job, lease_ends)

    def _send(self) -> None:
        self.began_at = time.monotonic()
        if self.began_at >= self.lease_ends:  # The worker was suspended since it claimed them.
            self.stop(spawning.LEASE_LOST, at_once=True)
            return
        self._start_by = self.began_at + _PREFETCH_SECONDS if len(self.pending) > 1 else NEVER
        self.channel.send((self._start_by, self._requests))
        self._requests = ()
        self._time_current()

    def _time_current(self) -> None:
        allowed = time_allowed(self.pending[0]) if self.pending else None
        self._times_out_at = time.monotonic() + (allowed or NEVER)

    def next_deadline(self) -> float:
        return min(self._times_out_at, self._start_by)

    def attend(self) -> None:
        """Takes the results so far, and enforces the deadlines."""
        now = time.monotonic()  # Before reading: whatever starts after the read is late too.
        self._take_results()
        if now > self._start_by:
            self._start_by, self.is_overdue = NEVER, True
            self._give_back(keep=1)
        if now >= self._times_out_at:
            self.stop(spawning.TIMEOUT)

    def _take_results(self) -> None:
        results = self.channel.receive()
        for result in results:
            if not self._is_ready:
                self._is_ready = True
                self.is_reusable &= result == host.READY
                self._send()
            elif result == host.BATCH_OVER:
                self._give_back(keep=0)
                self.is_busy = False
            else:
                outcome = Outcome(*result) if result else _SUCCESS
                self.ended.append((self.pending.popleft().message, outcome))
        if results:
            self._time_current()
        if not self.pending:
            self._start_by = NEVER

    def stop(self, cause: str = spawning.STOPPED, *, at_once: bool = False) -> None:
        self.is_reusable = False
        self._times_out_at = NEVER
        if self.pending and self._stopped_for is None:
            self._stopped_for = self.pending[0].message
        self._guardian.stop(self.job, cause, at_once=at_once)

    def exited(self, ended: Exit) -> None:
        self.is_reusable = False
        if self._is_ready:
            self._take_results()
        self.channel.close()
        if self.pending:
            message = self.pending.popleft().message
            if self._stopped_for and self._stopped_for is not message:
                ended = ended._replace(cause=spawning.STOPPED)  # It had just moved on.
            outcome = ended.outcome()
            if outcome.kind == outcomes.SUCCEEDED:  # The function never returned.
                outcome = outcome._replace(kind=outcomes.FAILED, fault="exit:0")
            self.ended.append((message, outcome))
        self._give_back(keep=0)
        self.is_busy = False

    def _give_back(self, keep: int) -> None:
        while len(self.pending) > keep:
            self.ended.append((self.pending.pop().message, _UNSTARTED))
