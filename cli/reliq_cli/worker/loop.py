"""The worker's loop: one commit, then wait until there is a reason for the next."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial

from reliq_cli.handlers.pool import HandlerPool
from reliq_cli.process import shortage
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.signals import ASKED_TO_END, Signals
from reliq_cli.process.spawning import NEVER
from reliq_cli.worker.backoff import Capacity, WorkerOutage
from reliq_cli.worker.completion import Completion
from reliq_cli.worker.ends import Sink, Source
from reliq_cli.worker.log import WorkerLog
from reliq_cli.worker.plan import DRAIN, Plan
from reliq_cli.worker.policy_client import PolicyClient
from reliq_cli.worker.scheduling import Pinger, Scheduler
from reliq_cli.worker.shutdown import Shutdown
from reliq_store import lazy
from reliq_store.features.workers import tick as ticks
from reliq_store.features.workers.scope import Scope
from reliq_store.features.workers.tick import Tick, TickRequest
from reliq_store.model import outcomes
from reliq_store.model.errors import (
    STORE_TROUBLE,
    OutcomeUnknown,
    ReliqError,
    StoreGone,
    Unavailable,
)
from reliq_store.model.rows import new_token
from reliq_store.queue import leases
from reliq_store.queue.holders import Holder
from reliq_store.queue.leases import Ending
from reliq_store.storage.database import Commit, Database, T
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.storage.waiter import POLL_SECONDS, SHORTEST_SECONDS

_REDRAW_SECONDS = 0.25


class Worker:
    def __init__(
        self,
        database: Database,
        plan: Plan,
        log: WorkerLog,
        shutdown: Shutdown | None = None,
        source: Source | None = None,
        sink: Sink | None = None,
    ) -> None:
        """Workers that share a `shutdown` share the plan's limits on messages and time."""
        self._database, self._plan, self._log = database, plan, log
        self._source, self._sink = source or Source(), sink or Sink()
        self._unattempted = None if plan.only is None else set(plan.only)
        self.scope = Scope(
            self._source.holder or Holder(database, plan.lease),
            plan.queues,
            plan.slots,
            os.environ,
            plan.handler,
            self._unattempted,
            is_caller=self._source.holder is not None,
        )
        self._lease_ends = 0.0  # as the handlers' guardian knows it
        self._shutdown = shutdown or plan.shutdown()
        self._scheduler = Scheduler(database, self._shutdown, ends_when_idle=plan.mode is not None)
        self._outage: WorkerOutage | None = None
        self._capacity = Capacity(plan.slots)
        self._last_tick = Tick()
        self._reported_alone: list[Ending] = []
        self._in_doubt: list[int] = []  # tokens of ticks that may or may not have committed
        self._tick_at = self._ignore_notifier_until = 0.0
        self._completion = Completion(database, plan, log, self.scope, self._source)
        self.ran_out_of_work = False

    def run(self) -> None:
        # The log is closed last, so that waiting for its reader holds nothing up.
        with ExitStack() as log_stack, ExitStack() as stack:
            try:
                self._open(stack, log_stack)
            except (OSError, MemoryError, RuntimeError) as error:
                if lack := shortage.behind(error):
                    cause = f"the worker can't start: {lack}"
                    raise Unavailable(cause, remedy="raise the limit, or try later") from None
                raise
            stack.callback(self._check_out)
            stack.enter_context(self._log.progress)
            while not self._step():
                lazy.load_ahead()
                self._wait()
            self._pool.close()

    def _open(self, stack: ExitStack, log_stack: ExitStack) -> None:
        # The guardian is forked first, so that it inherits no thread and no raised limit.
        guardian = stack.enter_context(Guardian())
        self.scope.holder.guardian = guardian.pid
        stack.enter_context(shortage.more_descriptors())
        log_stack.enter_context(self._log.buffered(lambda: bool(self._shutdown.signals)))
        self._signals = stack.enter_context(Signals(*ASKED_TO_END))
        notifier = self._database.backend.notifier(self._plan.topics())
        self._notifier = stack.enter_context(closing(notifier))
        self._pool = HandlerPool(
            guardian, self._database.location, self._plan.slots, self._source.commands
        )
        self._runner = self._source.open(self._pool, self._plan)
        self._policy_client = PolicyClient(self._pool, self._plan.handler)
        self._pinger = Pinger(self._pool, self._log)

    def _commit(self, operation: Callable[[UnitOfWork], T]) -> Commit[T]:
        done = self.scope.holder.trying(lambda: self._database.commit(operation))
        self._policy_client.raised.update(done.policy_requests)
        return done

    def _check_out(self) -> None:
        if not (self.scope.is_caller or self._outage):
            with suppress(*STORE_TROUBLE):  # The entry expires anyway.
                self._commit(lambda change: ticks.check_out(change, self.scope))

    def _step(self) -> bool:
        """Runs a tick if one is due. True when the worker is finished."""
        now, outage = time.monotonic(), self._outage
        if outage and outage.is_unresponsive and self._shutdown.has_stopped_handlers:
            self._tick_at = NEVER  # Another try would only delay the exit.
            self._give_up_if_due(outage)
        elif now >= self._tick_at or (
            not outage and (self._has_results() or now >= self.scope.holder.renew_at)
        ):
            self._try_tick()
        return self._is_idle() and (self.ran_out_of_work or not self._shutdown.is_claiming)

    def _try_tick(self) -> None:
        tried_at = time.monotonic()
        try:
            self._run_tick()
            if self._completion.apply_retention(self._commit):
                self._tick_at = 0
            may_end = self._plan.mode is not None and self._is_idle()
            self.ran_out_of_work = may_end and self._completion.is_out_of_work(
                self._last_tick, self._commit
            )
        except StoreGone:
            raise
        except STORE_TROUBLE as error:
            self._back_off(error, tried_at)
        except (OSError, MemoryError) as error:
            if not (lack := shortage.behind(error)):
                raise
            self._shrink(lack)
            self._back_off(Unavailable(lack), tried_at)
        else:
            self._outage = None
            self._log.recovered()
            if self._capacity.is_stalled and self._plan.mode == DRAIN and self._is_idle():
                cause = f"no handler can start: {self._capacity.lack}"
                raise Unavailable(cause, remedy="raise the limit, or try later")

    def _has_results(self) -> bool:
        return bool(self._runner.has_results or self._policy_client.answers or self._pinger.unmade)

    def _needs_commit(self) -> bool:
        return bool(self._has_results() or self._in_doubt or self._policy_client.raised)

    def _is_idle(self) -> bool:
        is_calling = self._runner.running or self._policy_client.asking or self._pinger.is_busy
        return not (is_calling or self._needs_commit())

    def _run_tick(self) -> None:
        runner = self._runner
        self._source.supply(self._commit)
        if self._ignore_notifier_until or self._outage:  # Else the wait has just done it.
            self._notifier.clear()
        for ending in [e for e in runner.endings if e[0].tx_id and leases.commits_alone(e)]:
            reported = self.scope.holder.trying(
                partial(leases.report_alone, self._database, ending)
            )
            self._reported_alone += reported.result
            self._policy_client.raised.update(reported.policy_requests)
            runner.endings.remove(ending)
        request = self._request()
        try:
            tick = self._commit(partial(self._tick, request)).result
        except (OutcomeUnknown, MemoryError):
            self._in_doubt.append(request.token)
            raise
        runner.note_recorded()
        self._in_doubt = []
        self._pass_on_renewal()
        if tick.revoked:
            runner.stop(tick.suspended, at_once=True)
            runner.stop(set(tick.revoked).difference(tick.suspended))
        for batch in tick.batches:
            runner.start(batch, self._lease_ends)
        self._policy_client.follow(tick, request)
        self._pinger.follow(tick)
        tick.reported += self._reported_alone
        self._reported_alone = []
        self._account_for(tick, request)
        self._sink.take(tick)
        self._collect()

    def _tick(self, request: TickRequest, change: UnitOfWork) -> Tick:
        tick = ticks.run_tick(change, self.scope, request)
        self._sink.record(change, tick)
        return tick

    def _request(self) -> TickRequest:
        runner, shutdown = self._runner, self._shutdown
        self._capacity.grow()
        held, is_claiming = runner.held(), shutdown.is_claiming
        room = self._capacity.slots - runner.running + self._scheduler.outside_slots(held)
        free = int(min(room, shutdown.claims_left)) if is_claiming and room > 0 else 0
        prefetch = int(min(runner.prefetch.count, shutdown.claims_left / free - 1)) if free else 0
        if is_claiming and self._sink.allows_claims(runner.endings):
            free, prefetch = runner.wanted(free, prefetch, is_short=self._capacity.is_short)
        else:
            free = prefetch = 0
        return TickRequest(
            token=new_token(),
            free_slots=free,
            prefetch=prefetch,
            unbatched=runner.prefetch.unbatched,
            after_queue=self._last_tick.last_queue,
            endings=runner.endings,
            answers=self._policy_client.answers,
            held=held,
            free_policy_slots=self._policy_client.room,
            is_leaving=not is_claiming or self._plan.only is not None,
            raised=tuple(self._policy_client.raised),
            in_doubt=self._in_doubt,
            is_draining=self._plan.mode == DRAIN,
            duties=self._scheduler.duties(self._pinger, is_short=self._capacity.is_short),
        )

    def _account_for(self, tick: Tick, request: TickRequest) -> None:
        self._last_tick = tick
        given_back = {r.id for r, outcome in tick.reported if outcome.kind == outcomes.UNSTARTED}
        self._shutdown.claims_left += len(given_back) - sum(map(len, tick.batches))
        if self._unattempted is not None:
            self._unattempted |= given_back
            self._unattempted -= {claim.message.id for batch in tick.batches for claim in batch}
        now = time.monotonic()
        can_ask = self._policy_client.raised and self._policy_client.room
        has_stopped = self._scheduler.has_stopped_firing(tick, self._runner.held, self.scope)
        idle_seconds = 0 if can_ask or given_back or has_stopped else tick.idle_seconds
        self._tick_at = min(
            now + max(idle_seconds, 0.001), now + POLL_SECONDS, self._capacity.grows_at
        )
        # Another worker took the message; pause before listening again.
        self._ignore_notifier_until = 0 if tick.batches or tick.reported else now + SHORTEST_SECONDS
        self._completion.looked_for_work = request.free_slots > 0
        if len(given_back) < len(tick.reported) or (request.free_slots > 0 and not tick.batches):
            self._capacity.note_progress()
        tick.decided = tick.decided and list(filter(self._plan.covers, tick.decided))
        self._log.tick(tick, self._runner.running)

    def _collect(self) -> None:
        for lack in self._runner.collect():
            self._shrink(lack)
        if not self._outage:
            self._tick_at = min(self._tick_at, self._runner.record_by)
        if self._policy_client.asking:
            self._policy_client.collect()
        if self._pinger.is_busy and self._pinger.collect() and not self._outage:
            self._tick_at = 0

    def _shrink(self, lack: str) -> None:
        self._pool.retire_idle_hosts()
        self._capacity.shrink(self._runner.running, lack)
        self._log.warn_once(f"{lack}; running fewer at once until that passes")

    def _back_off(self, error: ReliqError, tried_at: float) -> None:
        outage = self._outage = self._outage or WorkerOutage(error)
        outage.note(error)
        outage.note_try(tried_at)
        if shortage.of_descriptors():  # The store may need one that an idle host has.
            self._pool.retire_idle_hosts()
        if outage.is_worth_logging:
            self._log.trouble(error)
        self._tick_at = time.monotonic() + outage.pause(self._plan.lease)
        self.ran_out_of_work = False
        # Neither another's long write nor a shortage may cost a lease, or an attempt's result. A
        # renewal imports no module, loads no time zone, and needs no row that another has locked.
        may_renew = shortage.behind(error) or isinstance(error, Unavailable)
        if may_renew and not outage.is_unresponsive:
            self.scope.holder.keep(lambda change: ticks.check_in(change, self.scope))
        self._pass_on_renewal()
        self._give_up_if_due(outage)

    def _pass_on_renewal(self) -> None:
        if self._lease_ends != self.scope.holder.ends:
            self._lease_ends = self.scope.holder.ends
            self._runner.renew(self._lease_ends)

    def _give_up_if_due(self, outage: WorkerOutage) -> None:
        if self._runner.running:
            return
        patience = outage.patience(self._plan, self._shutdown, has_results=self._needs_commit())
        if outage.seconds >= patience:
            raise outage.last_error(unrecorded=len(self._runner.endings))

    def _wait(self) -> None:
        now = time.monotonic()
        if not self._outage and self._has_results():
            self._tick_at = now
        is_listening = now >= self._ignore_notifier_until and not self._outage
        notifier = self._notifier.fileno() if is_listening else None
        signals, wakeup = self._signals.fileno(), self._source.wakeup
        woken = wakeup.fileno() if wakeup else None
        ready = self._pool.wait(self._deadline(now), [signals, notifier, woken])
        if is_listening and (notifier is None or notifier in ready) and self._notifier.clear():
            self._tick_at = now
        if wakeup and woken in ready and wakeup.clear() and not self._outage:
            self._tick_at = now
        if signals in ready:
            self._heed_signals()
        if self._shutdown.take_stop_order():
            self._stop_handlers()
        self._collect()
        if not self._outage:
            self._runner.save_output(self._database)
        if self._log.progress.is_wanted:
            self._log.progress.advance(0)

    def _deadline(self, now: float) -> float:
        deadline = self._tick_at
        for at in (*self._shutdown.deadlines(), self._ignore_notifier_until):
            if now < at < deadline:
                deadline = at
        if self._policy_client.asking or self._pinger.is_busy:
            deadline = min(
                deadline, self._policy_client.next_deadline(), self._pinger.next_deadline()
            )
        if self._log.progress.is_wanted and self._runner.running:
            deadline = min(deadline, now + _REDRAW_SECONDS)
        if self._outage:
            return deadline
        return min(
            deadline, self.scope.holder.renew_at, max(self._runner.output_due_at, now + 0.001)
        )

    def _heed_signals(self) -> None:
        for number in self._signals.take():
            self._shutdown.on_signal(number)
            if len(self._shutdown.signals) == 1:
                self._log.stopping(self._runner.running, self._plan.grace)

    def _stop_handlers(self) -> None:
        at_once = self._shutdown.is_urgent
        self._runner.stop(at_once=at_once)
        self._policy_client.stop(at_once=at_once)
        self._pinger.stop(at_once=at_once)
