"""The calls that take one slot, and the interface of a process that runs them."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

from reliq_cli.handlers.call import Call
from reliq_cli.process.live_output import LiveOutput
from reliq_cli.process.masking import Masking
from reliq_cli.process.spawning import Exit
from reliq_store.model import outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow

_UNSTARTED = Outcome(outcomes.UNSTARTED)


class Batch:
    """Calls to one handler that take one slot, and run in order. All but the first are prefetched.

    The process that runs it moves each call from `pending` to `ended`.
    """

    def __init__(self, calls: Sequence[Call], lease_ends: float, location: str) -> None:
        self._location = location
        self.handler = calls[0].handler
        self.is_shared = calls[0].in_flight > 1
        self.pending = deque(calls)
        self.ended: list[tuple[MessageRow, Outcome]] = []
        self.lease_ends = lease_ends
        self.job: int | None = None  # the guardian's number for that process
        self.began_at = 0.0
        self.is_overdue = False  # so what has ended should not wait for the rest
        self.output: LiveOutput | None = None  # of the first pending call, once it has any
        self.masking: Masking | None = None  # likewise, once it is needed

    def _masking(self) -> Masking:
        if self.masking is None:
            http = self.pending[0].http
            headers = [line.partition(":")[::2] for line in http.header_templates] if http else ()
            self.masking = Masking(dict(headers), [self.handler.spec, self._location])
        return self.masking

    def add_output(
        self,
        descriptor: int,
        data: bytes,
        start: int | None = None,
        announced: Sequence[bytes] = (),
    ) -> None:
        if self.output is None:
            call = self.pending[0]
            self.output = LiveOutput(call.message, call.output_limit, self._masking())
        self.output.add(descriptor, data, start, announced)

    def after_output(self, outcome: Outcome) -> Outcome:
        """The outcome, with what the call has printed ahead of what the outcome itself has."""
        if self.output is None:
            return outcome
        stdout, stderr = self.output.tails
        stdout.add(outcome.stdout)
        stderr.add(outcome.stderr)
        return outcome._replace(
            stdout=bytes(stdout.data),
            stderr=bytes(stderr.data),
            result=outcome.stdout,
            offsets=(stdout.start, stderr.start),
        )

    def end_next(
        self, outcome: Outcome, announced: Sequence[bytes] = (), *, is_log: bool = False
    ) -> None:
        message = self.pending[0].message
        if outcome.stdout or outcome.stderr:
            outcome = self._masking().for_store(outcome, announced, is_log=is_log)
        self.output = self.masking = None
        self.ended.append((message, outcome))
        self.pending.popleft()

    def succeed(self, count: int) -> None:
        """Ends that many calls with no result. Only the first can have printed anything yet."""
        self.end_next(self.after_output(outcomes.SILENT_SUCCESS))
        pop, others = self.pending.popleft, range(min(count - 1, len(self.pending)))
        self.ended += [(pop().message, outcomes.SILENT_SUCCESS) for _ in others]

    def give_back(self, keep: int = 0, outcome: Outcome = _UNSTARTED) -> None:
        while len(self.pending) > keep:
            self.ended.append((self.pending.pop().message, outcome))


class HandlerProcess(Protocol):
    """A command, which runs one call, or a host, which runs many."""

    job: int

    def renew(self) -> None:
        """Tells the guardian that its batches' leases have changed."""

    def stop(self, batch: Batch, *, at_once: bool) -> None: ...

    def exited(self, ended: Exit) -> None:
        """Ends every call that it still has."""
