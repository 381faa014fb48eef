"""What a handler is asked to do, and the interface of a process that does it."""

import json
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from reliq_cli.process.live_output import LiveOutput
from reliq_cli.process.spawning import Exit
from reliq_store.dispatch.claim import Claim
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.policy.effective import Policy
from reliq_store.policy.handlers import Handler

_UNSTARTED = Outcome(outcomes.UNSTARTED)


class HttpOptions(NamedTuple):
    uid: str
    content_type: str | None = None
    header_templates: Sequence[str] = ()
    secret_variable: str | None = None
    proxy: str | None = None
    may_repeat: bool = True  # False under at-most-once
    method: str = "POST"


class Call(NamedTuple):
    handler: Handler
    message: MessageRow  # the one that the call is about
    body: bytes
    timeout: float | None
    result_limit: int
    output_limit: int = limits.OUTPUT_BYTES
    in_flight: int = 1
    python: str | None = None
    http: HttpOptions | None = None  # for a URL

    @classmethod
    def of(cls, claim: Claim) -> "Call":
        message, body, policy, handler = claim
        assert handler
        sizes = policy.result_limit(), policy.output_limit
        return cls(handler, message, body, policy.timeout, *sizes, policy.in_flight, policy.python)

    @classmethod
    def of_all(cls, claims: Sequence[Claim]) -> list["Call"]:
        """Of claims with one handler. Most share the first one's policy too."""
        first, shared = cls.of(claims[0]), claims[0].policy
        handler, terms = first.handler, first[3:]
        return [first] + [
            cls._make((handler, c.message, c.body, *terms)) if c.policy is shared else cls.of(c)
            for c in claims[1:]
        ]


class Batch:
    """Calls to one handler that take one slot, and run in order. All but the first are prefetched.

    The process that runs it moves each call from `pending` to `ended`.
    """

    def __init__(self, calls: Sequence[Call], lease_ends: float) -> None:
        self.handler = calls[0].handler
        self.is_shared = calls[0].in_flight > 1
        self.pending = deque(calls)
        self.ended: list[tuple[MessageRow, Outcome]] = []
        self.lease_ends = lease_ends
        self.job: int | None = None  # the guardian's number for that process
        self.began_at = 0.0
        self.is_overdue = False  # so what has ended should not wait for the rest
        self.output: LiveOutput | None = None  # of the first pending call, once it has any

    def add_output(self, descriptor: int, data: bytes, start: int | None = None) -> None:
        if self.output is None:
            self.output = LiveOutput(self.pending[0].message, self.pending[0].output_limit)
        self.output.add(descriptor, data, start)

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

    def end_next(self, outcome: Outcome) -> None:
        self.output = None
        self.ended.append((self.pending.popleft().message, outcome))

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


def http_options(
    message: MessageRow, policy: Policy, handler: Handler, own_handler: Handler | None
) -> HttpOptions:
    """`own_handler` is the one given by `worker --handler`."""
    headers = {name.lower(): value for name, value in message.header_values().items()}
    secrets = policy if handler in (own_handler, *_declared(message, policy)) else Policy()
    return HttpOptions(
        message.uid,
        headers.get("content-type"),
        secrets.http_header,
        secrets.sign_secret_env,
        policy.proxy,
    )


def _declared(message: MessageRow, policy: Policy) -> list[Handler | None]:
    """A queue's secrets go only to URLs that it names, not to a message's or an answer's."""
    options = json.loads(message.options or "{}")
    named = [policy.handler]
    named += [] if "policy" in options else [policy.policy]
    named += [] if "fallback" in options else policy.fallback
    named += [] if "alternate" in options else policy.alternates().values()
    return named
