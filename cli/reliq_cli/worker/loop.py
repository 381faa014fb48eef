"""The worker's loop: one commit, then wait until there is a reason for the next."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.guardian.job import NEVER
from reliq_cli.process.leases import Lease
from reliq_cli.process.signals import ASKED_TO_END, Signals
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.runner import POLICY_REQUESTS_AT_ONCE, Runner
from reliq_store.admin.retention import apply_retention
from reliq_store.dispatch import backlog, leases, workers
from reliq_store.dispatch import tick as ticks
from reliq_store.dispatch.leases import Ending
from reliq_store.dispatch.tick import Scope, Tick, TickRequest
from reliq_store.model import outcomes
from reliq_store.model.errors import (
    STORE_TROUBLE,
    OutcomeUnknown,
    ReliqError,
    StoreGone,
    Unavailable,
)
from reliq_store.model.rows import new_token
from reliq_store.model.text import plural
from reliq_store.policy.handlers import Handler
from reliq_store.storage.backend import PATIENCE_SECONDS
from reliq_store.storage.database import Commit, Database, T
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.storage.waiter import POLL_SECONDS, SHORTEST_SECONDS

DRAIN = "drain"
UNTIL_EMPTY = "until-empty"
_RETENTION_SECONDS = 60.0
_QUIET_WHILE_BUSY_SECONDS = 5.0  # A large enqueue can hold the store for seconds.
_TICK_PATIENCE = 2.0  # short, so that signals are heeded while the store is locked


class Plan(NamedTuple):
    queues: Sequence[str] = ()
    handler: Handler | None = None
    slots: int = 1
    lease: float = 30.0
    grace: float = 30.0
    mode: str | None = None
    max_messages: int | None = None
    max_time: float | None = None
    only: Sequence[int] | None = None  # one attempt at each of these


class Worker:
    def __init__(self, database: Database, plan: Plan, log: WorkerLog) -> None:
        self._database, self._plan, self._log = database, plan, log
        self._unattempted = None if plan.only is None else set(plan.only)
        self.scope = Scope(
            new_token(),
            plan.queues,
            plan.slots,
            plan.lease,
            os.environ,
            plan.handler,
            self._unattempted,
        )
        self._lease = Lease(plan.lease)
        self._allowance = plan.max_messages or NEVER
        self._last = Tick()
        self._reported_alone: list[Ending] = []
        self._raised: set[int] = set()
        self._in_doubt: list[int] = []
        self._tick_at = self._retention_at = self._ignore_notifier_until = 0.0
        self._stop_claiming_at = time.monotonic() + (plan.max_time or NEVER)
        self._stop_handlers_at = NEVER
        self._has_stopped_handlers = self._looked_for_work = False
        self._trouble_since: float | None = None
        self.signals: list[int] = []
        self.ran_out_of_work = False

    def run(self) -> None:
        database = self._database
        with ExitStack() as stack:
            guardian = stack.enter_context(Guardian())
            self._signals = stack.enter_context(Signals(*ASKED_TO_END))
            self._notifier = stack.enter_context(closing(database.backend.notifier()))
            self._runner = Runner(guardian, database.location, self._plan.handler)
            stack.callback(self._check_out)
            stack.enter_context(self._log.progress)
            while not self._step():
                self._wait()
            self._runner.dismiss_hosts()

    def _commit(self, operation: Callable[[UnitOfWork], T]) -> Commit[T]:
        done = self._database.commit(operation, patience=_TICK_PATIENCE)
        self._raised.update(done.policy_requests)
        return done

    def _check_out(self) -> None:
        if self._plan.only is None and self._trouble_since is None:
            with suppress(*STORE_TROUBLE):  # Its entry lapses by itself.
                self._commit(lambda change: workers.check_out(change, self.scope.identity))

    def _is_claiming(self) -> bool:
        return self._allowance > 0 and time.monotonic() < self._stop_claiming_at

    def _step(self) -> bool:
        """Runs a tick if one is due. True when the worker is finished."""
        runner, now = self._runner, time.monotonic()
        has_news = runner.endings or runner.answers or now >= self._lease.renew_at
        if now >= self._tick_at or (has_news and self._trouble_since is None):
            try:
                self._run_tick()
                self._apply_retention()
                self.ran_out_of_work = self._is_out_of_work()
            except StoreGone:
                raise
            except STORE_TROUBLE as trouble:
                self._back_off(trouble)
            else:
                self._recover()
        has_nothing_in_hand = not (runner.running or runner.asking or self._is_owing())
        return has_nothing_in_hand and (self.ran_out_of_work or not self._is_claiming())

    def _is_owing(self) -> bool:
        return bool(self._runner.endings or self._runner.answers or self._in_doubt or self._raised)

    def _run_tick(self) -> None:
        runner = self._runner
        self._notifier.clear()
        for ending in [ending for ending in runner.endings if leases.commits_alone(ending)]:
            reported = leases.report_alone(self._database, ending, _TICK_PATIENCE)
            self._reported_alone += reported.result
            self._raised.update(reported.policy_requests)
            runner.endings.remove(ending)
        request = self._request()
        try:
            tick, began_at, _ = self._commit(lambda c: ticks.run_tick(c, self.scope, request))
        except OutcomeUnknown:
            self._in_doubt.append(request.token)
            raise
        runner.endings, runner.answers, self._in_doubt = [], [], []
        if len(tick.policy_requests) < request.free_policy_slots:
            self._raised.difference_update(request.raised)
        self._raised -= {taken.message.id for taken in tick.policy_requests}
        if self._has_stopped_handlers:  # Another worker may ask; else the plain policy decides.
            self._raised.clear()
        if request.renew:
            self._lease.granted(began_at)
            runner.renew(self._lease.ends)
        if tick.revoked:
            runner.stop(tick.revoked)
        for batch in tick.batches:
            runner.start(batch, self._lease.end_if_granted(began_at))
        for taken in tick.policy_requests:
            runner.ask(taken)
        tick.reported += self._reported_alone
        self._reported_alone = []
        self._account_for(tick, request)

    def _request(self) -> TickRequest:
        runner = self._runner
        free = int(min(self._plan.slots - runner.running, self._allowance))
        free = free if self._is_claiming() else 0
        return TickRequest(
            token=new_token(),
            free_slots=free,
            prefetch=int(min(runner.prefetch.prefetch, self._allowance / free - 1)) if free else 0,
            after_queue=self._last.last_queue,
            endings=runner.endings,
            answers=runner.answers,
            held=runner.held(),
            renew=time.monotonic() >= self._lease.renew_at,
            free_policy_slots=0
            if self._has_stopped_handlers
            else POLICY_REQUESTS_AT_ONCE - runner.asking,
            is_leaving=not self._is_claiming() or self._plan.only is not None,
            raised=tuple(self._raised),
            in_doubt=self._in_doubt,
        )

    def _account_for(self, tick: Tick, request: TickRequest) -> None:
        self._last = tick
        given_back = {r.id for r, outcome in tick.reported if outcome.kind == outcomes.UNSTARTED}
        self._allowance += len(given_back) - sum(map(len, tick.batches))
        if self._unattempted is not None:
            self._unattempted |= given_back
            self._unattempted -= {claim.message.id for batch in tick.batches for claim in batch}
        now = time.monotonic()
        can_ask = self._raised and self._runner.asking < POLICY_REQUESTS_AT_ONCE
        idle_seconds = 0 if can_ask or given_back else tick.idle_seconds
        self._tick_at = now + min(max(idle_seconds, 0.001), POLL_SECONDS)
        # Another worker took the message; pause before listening again.
        self._ignore_notifier_until = 0 if tick.batches or tick.reported else now + SHORTEST_SECONDS
        self._looked_for_work = request.free_slots > 0
        self._log.tick(tick, self._runner.running)

    def _apply_retention(self) -> None:
        if self._plan.only is None and time.monotonic() >= self._retention_at:
            has_more = self._commit(apply_retention).result
            self._retention_at = time.monotonic() + (0 if has_more else _RETENTION_SECONDS)
            self._tick_at = min(self._tick_at, self._retention_at)

    def _is_out_of_work(self) -> bool:
        runner, mode = self._runner, self._plan.mode
        if mode is None or runner.running or runner.asking or self._is_owing():
            return False
        if mode == UNTIL_EMPTY:
            return not self._database.read(backlog.has_unfinished, self.scope)
        is_tidy = self._plan.only is not None or time.monotonic() < self._retention_at
        return self._looked_for_work and not self._last.more_is_due and is_tidy

    def _back_off(self, trouble: ReliqError) -> None:
        now = time.monotonic()
        if self._trouble_since is None:
            self._trouble_since = now
        waited = now - self._trouble_since
        if waited >= _QUIET_WHILE_BUSY_SECONDS or not isinstance(trouble, Unavailable):
            self._log.trouble(trouble)
        self._tick_at = now + min(0.05 + waited / 4, POLL_SECONDS, self._plan.lease / 10)
        self.ran_out_of_work = False
        if self._runner.running or not self._gives_up_after(waited):
            return
        if unrecorded := len(self._runner.endings):
            lost = f"{plural(unrecorded, 'attempt')} ended, but that may not be recorded"
            raise OutcomeUnknown(f"{lost}: {trouble}")
        raise trouble

    def _gives_up_after(self, waited: float) -> bool:
        if self._has_stopped_handlers:
            return True
        if self._is_owing():  # A result that is dropped means work that runs again.
            return not self._is_claiming() and waited > PATIENCE_SECONDS + self._plan.lease
        return waited > PATIENCE_SECONDS and (self._plan.mode == DRAIN or not self._is_claiming())

    def _recover(self) -> None:
        self._trouble_since = None
        self._log.recovered()

    def _wait(self) -> None:
        now = time.monotonic()
        is_troubled = self._trouble_since is not None
        if not is_troubled and (self._runner.endings or self._runner.answers):
            self._tick_at = now
        is_listening = now >= self._ignore_notifier_until and not is_troubled
        times = [self._stop_claiming_at, self._stop_handlers_at, self._ignore_notifier_until]
        times += [now + 0.25] if self._log.progress.is_wanted and self._runner.running else []
        deadline = min([self._tick_at, *(at for at in times if at > now)])
        self._runner.wait(
            deadline if is_troubled else min(deadline, self._lease.renew_at),
            [self._signals.fileno(), self._notifier.fileno() if is_listening else None],
        )
        if is_listening and self._notifier.clear():
            self._tick_at = now
        for number in self._signals.take():
            self._on_signal(number)
        if not self._has_stopped_handlers and time.monotonic() >= self._stop_handlers_at:
            self._has_stopped_handlers = True
            self._runner.stop()
        self._log.progress.advance(0)

    def _on_signal(self, number: int) -> None:
        self.signals.append(number)
        now = self._stop_claiming_at = time.monotonic()
        if len(self.signals) == 1:
            self._stop_handlers_at = now + self._plan.grace
            if running := self._runner.running:
                waits = f"waiting up to {self._plan.grace:g}s for {plural(running, 'handler')}"
                self._log.remark(f"stopping: {waits}; a second signal stops at once")
        else:
            self._has_stopped_handlers = True
            self._runner.stop(at_once=len(self.signals) > 2)
