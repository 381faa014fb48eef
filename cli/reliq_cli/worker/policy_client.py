"""Asks policy services about failed messages. A service is called as any handler is."""

import time

from reliq_cli.handlers.batch import Batch
from reliq_cli.handlers.call import Call, http_options
from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process import shortage, spawning
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker import policy_wire
from reliq_store.features.workers.tick import Tick, TickRequest
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.stderr import last_error_line
from reliq_store.policy.handlers import Handler
from reliq_store.queue.policy_requests import PolicyAnswer, PolicyRequest
from reliq_store.tuples import NamedTuple

POLICY_REQUESTS_AT_ONCE = 4
_SERVICE_SECONDS = 10.0
_SHORTAGE_SECONDS = 4.0  # With the service's time, this fits in the store's hold on a request.
_SHORTAGE_PAUSE_SECONDS = 0.25


class _Asking(NamedTuple):
    request: PolicyRequest
    batch: Batch
    start_by: float
    retry_at: float


class PolicyClient:
    def __init__(self, pool: HandlerPool, own_handler: Handler | None = None) -> None:
        self._pool = pool
        self._own_handler = own_handler
        self._asking: list[_Asking] = []
        self._is_stopping = False
        # In place of an answer, a string says why there is none.
        self.answers: list[tuple[MessageRow, PolicyAnswer | str]] = []
        self.raised: set[int] = set()  # messages whose requests this worker's commits opened

    @property
    def asking(self) -> int:
        return len(self._asking)

    @property
    def room(self) -> int:
        return 0 if self._is_stopping else POLICY_REQUESTS_AT_ONCE - len(self._asking)

    def follow(self, tick: Tick, request: TickRequest) -> None:
        """The tick has recorded the answers, and may have taken more requests."""
        self.answers = []
        if self._is_stopping:  # Another worker may ask; else the plain policy decides.
            self.raised.clear()
        elif len(tick.policy_requests) < request.free_policy_slots:
            self.raised.difference_update(request.raised)
        for taken in tick.policy_requests:
            self.raised.discard(taken.message.id)
            self.ask(taken)

    def ask(self, request: PolicyRequest) -> None:
        self._start(request, time.monotonic() + _SHORTAGE_SECONDS)

    def _start(self, request: PolicyRequest, start_by: float) -> None:
        message, policy, service = request.message, request.policy, request.policy.policy
        assert service
        body, content_type = policy_wire.encode(request)
        call = Call(
            service, message, body, _SERVICE_SECONDS, limits.OUTPUT_BYTES, python=policy.python
        )
        if service.is_url:
            options = http_options(message, policy, service, self._own_handler)
            uid = f"{message.uid}-{message.attempts}"  # A service may drop repeats of an id.
            call = call._replace(http=options._replace(uid=uid, content_type=content_type))
        retry_at = time.monotonic() + _SHORTAGE_PAUSE_SECONDS
        self._asking.append(_Asking(request, self._pool.start([call], NEVER), start_by, retry_at))

    def stop(self, *, at_once: bool) -> None:
        self._is_stopping = True
        for each in self._asking:
            self._pool.stop(each.batch, at_once=at_once)

    def next_deadline(self) -> float:
        return min((each.retry_at for each in self._asking if each.batch.ended), default=NEVER)

    def collect(self) -> None:
        """Moves what has ended to `answers`, and tries again what a shortage kept from starting."""
        for each in [each for each in self._asking if each.batch.ended]:
            now, (_, outcome) = time.monotonic(), each.batch.ended[0]
            may_retry = now < each.start_by and not self._is_stopping
            if not (may_retry and shortage.reported_in(outcome)):
                self._asking.remove(each)
                self.answers.append((each.request.message, _read_answer(each.request, outcome)))
            elif now >= each.retry_at:
                self._asking.remove(each)
                self._start(each.request, each.start_by)


def _read_answer(request: PolicyRequest, outcome: Outcome) -> PolicyAnswer | str:
    if outcome.fault == spawning.TIMEOUT:
        return f"took over {_SERVICE_SECONDS:g}s (timeout)"
    if lack := shortage.reported_in(outcome):
        return f"could not be asked ({lack})"
    if outcome.kind != outcomes.SUCCEEDED:
        last_line = last_error_line(outcome.stderr)[:200]
        return f"failed with {outcome.fault or outcome.kind}" + (last_line and f" ({last_line})")
    document = outcome.stdout if outcome.result is None else outcome.result
    if len(document) > limits.OUTPUT_BYTES:
        return "answered nonsense: more than 64 KiB"
    return policy_wire.decode(request.policy.policy_format, document)
