"""The loop of `retry`: attempts in the foreground, and the waits between them."""

import re
import select
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from typing import cast

from reliq_cli.foreground.foreground import Foreground, heeded_signals
from reliq_cli.foreground.retry_command import (
    at_failed_step,
    has_lost_reader,
    next_attempt,
    spawn_attempt,
    why_not_again,
)
from reliq_cli.output import streams
from reliq_cli.output.streams import complain, say
from reliq_cli.process import environment, spawning
from reliq_cli.process.live_output import LiveOutput
from reliq_cli.process.signals import Signals
from reliq_cli.process.spawning import Exit
from reliq_store import lazy
from reliq_store.features.calls import callers, retries
from reliq_store.features.calls.retries import Progress, RetryRequest
from reliq_store.model import outcomes
from reliq_store.model.errors import (
    STORE_TROUBLE,
    Conflict,
    InvalidInput,
    OutcomeUnknown,
    ReliqError,
    RolledBack,
)
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, WAITING
from reliq_store.model.text import plural, quoted
from reliq_store.policy.settings import FOREVER
from reliq_store.queue import history, leases
from reliq_store.queue.claim import Claim
from reliq_store.storage.database import Commit, Database, T
from reliq_store.storage.outages import Deadline, outlast
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.storage.waiter import Waiter

_TIMED_OUT = 124


class _CutOff(Exception):
    """A signal or the TTL ended the wait for a store that could not be used."""


class RetryLoop:
    def __init__(
        self,
        database: Database,
        request: RetryRequest,
        retry_if: re.Pattern[bytes] | None,
        *,
        captures: bool,
        is_step: bool = False,
    ) -> None:
        self._database, self._request = database, request
        self._retry_if, self._captures = retry_if, captures
        self._is_step = is_step  # so its name is not the user's
        self.message_id = 0
        self._holder = request.holder
        self._stack = ExitStack()
        self._signals: Signals | None = None
        self._first: Foreground | None = None  # for the first attempt, if it was made ahead
        self._signal: int | None = None  # with which someone ended the call
        self._last: Exit | None = None
        self._captured: Iterable[bytes] | None = None  # until it is known to be the result or not
        self._is_throttled = False
        self._ttl = Deadline(None)
        self.is_cut_off = False
        self._waiter = self._stack.enter_context(Waiter(database, None))

    def run(self) -> int:
        """Returns the exit status."""
        with self._stack:
            if not self._request.is_kept:  # It will run, so its guardian starts during the commit.
                self._first = self._stack.enter_context(Foreground(self._database, self._holder))
            start = self._start()
            if start.how == "elsewhere":
                complain(f"gave up waiting for {quoted(self._request.name)}: the TTL ran out")
                return _TIMED_OUT
            message = start.progress.message
            self.message_id = message.id
            if start.how != "done":
                self._ttl = Deadline(start.ttl or None)
                try:
                    message = self._work(start.progress)
                except _CutOff as outage:
                    self.is_cut_off, last_words = True, f"gave up waiting for the store: {outage}"
        if self.is_cut_off:
            self._print_captured(is_result=False)
            complain(last_words)
            return 128 + self._signal if self._signal else _TIMED_OUT
        # Signals no longer wait, so one can end a write that a slow reader holds up.
        if start.how == "done":
            return self._share_success(message)
        self._print_captured(is_result=message.state == DONE)
        return self._conclude(message)

    def _work(self, progress: Progress) -> MessageRow:
        try:
            while not retries.is_over(progress.message) and self._signal is None:
                progress = self._attempt(progress.claim) if progress.claim else self._wait(progress)
        finally:
            if not retries.is_over(progress.message):
                self._give_up()
        return progress.message

    def _commit(self, done: Commit[T]) -> T:
        if done.policy_requests:
            self._database.listener.on_policy_requests(self._database, done.policy_requests)
        return done.result

    def _outlast(self, attempt: Callable[[], T]) -> T:
        def sleep(seconds: float) -> None:
            assert self._signals
            poller = select.poll()
            poller.register(self._signals.fileno(), select.POLLIN)
            poller.poll(1000 * seconds)
            if self._heed_signals():
                raise _CutOff(cast(ReliqError, sys.exception()).cause)

        trying, tell = partial(self._holder.trying, attempt), self._database.listener.on_outage
        try:
            return outlast(
                trying, self._ttl, tell, repeats=True, lease=self._holder.lease, sleep=sleep
            )
        except STORE_TROUBLE as trouble:
            if self._ttl.left() == 0:
                raise _CutOff(trouble.cause) from None
            raise

    def _heed_signals(self) -> bool:
        """True if one has ended the call."""
        assert self._signals
        for number in self._signals.take():
            if number == signal.SIGTSTP:
                signal.raise_signal(signal.SIGSTOP)
            else:
                self._signal = self._signal or number
        return self._signal is not None

    def _start(self) -> retries.Start:
        """It is still `elsewhere` only if the TTL ran out first."""

        def start(change: UnitOfWork) -> retries.Start:
            started = retries.start(change, self._request)
            if started.how != "elsewhere" and self._signals is None:  # From here, it must clean up.
                self._signals = self._stack.enter_context(Signals(*heeded_signals()))
            return started

        name, store = quoted(self._request.name), self._database.backend.name
        started = self._commit(self._database.commit(start))
        while started.how == "elsewhere":
            if not self._await_other(started):
                return started
            started = self._commit(self._database.commit(start))
        if self._request.name is not None and started.how != "done" and not self._is_step:
            verb = "starting" if started.how == "started" else "resuming"
            say(f"{verb} {name} as message {started.progress.message.id} in {store}")
        return started

    def _await_other(self, started: retries.Start) -> bool:
        """True once the other call has succeeded or gone; False if the TTL runs out first."""
        message, name = started.progress.message, quoted(self._request.name)
        if message.uid in environment.enclosing_messages():
            cause = f"{name} is the call that this one runs inside, so it would wait for itself"
            raise Conflict(cause, remedy="give the inner call another name")
        where = f"message {message.id} in {self._database.backend.name}"
        say(f"{name} is running under {started.holder}, as {where}; waiting for it")
        envelope = self._request.envelope
        ttl = self._database.read(Snapshot.queue_policy, envelope.queue, envelope.options).ttl
        deadline = Deadline(ttl or None)
        is_held = partial(self._database.read, retries.is_held_elsewhere, message.id)
        while outlast(is_held, deadline, self._database.listener.on_outage):
            if deadline.left() == 0:
                return False
            self._waiter.pause(deadline.left())
        if ttl:
            self._request = retries.with_ttl(self._request, max(deadline.at_most(ttl), 0.001))
        for ended in self._database.read(lambda view: view.messages("id = ?", (message.id,))):
            if ended.state == DEAD:
                cause = f"{name} failed with {ended.fault} while this call waited for it"
                raise ReliqError(cause, remedy="call again to retry")
            self._request = self._request._replace(
                fresh=self._request.fresh and ended.state != DONE
            )
        return True

    def _share_success(self, message: MessageRow) -> int:
        name, done, wanted = quoted(self._request.name), message.stored_command(), self._request
        assert done
        assert wanted.envelope.command
        if done.argv != wanted.envelope.command.argv:
            cause = f"{name} has already succeeded with other arguments, as message {message.id}"
            raise Conflict(cause, remedy="--fresh runs this command, or choose another name")
        say(f"{name} is already done, as message {message.id} in {self._database.backend.name}")
        if self._captures or self._is_step:
            kept = self._database.read(history.kept_stdout, message.id)
            if kept.is_cut:
                cause = "only the end of its output was kept"
                raise ReliqError(cause, remedy="run it with --fresh and a higher --output-limit")
            streams.write_bytes(kept.data)
        return 0

    def _wait(self, progress: Progress) -> Progress:
        assert self._signals
        if progress.throttle and not self._is_throttled:
            say(f"waiting to start: {progress.throttle.why}")
        self._is_throttled = progress.throttle is not None
        if progress.idle_seconds:
            lazy.load_ahead()
            until_renewal = self._holder.renew_at - time.monotonic()
            self._waiter.pause(min(progress.idle_seconds, until_renewal), self._signals.fileno())
        if self._heed_signals():
            return progress
        advance = partial(retries.advance, request=self._request, message_id=progress.message.id)
        write = partial(self._database.commit, advance)
        advanced = self._commit(self._outlast(write))
        message = advanced.message
        if message.failures > progress.message.failures and not retries.is_over(message):
            self._announce_retry(message.id)  # It was nacked, or its ack never came.
        return advanced

    def _attempt(self, claim: Claim) -> Progress:
        def is_own(change: UnitOfWork) -> bool:
            callers.require(change, self._holder)
            return not leases.revoked(change, [claim.message])

        def is_revoked() -> bool:
            return bool(self._database.read(leases.revoked, [claim.message]))

        first, self._first = self._first, None
        with ExitStack() as stack:
            fresh = partial(Foreground, self._database, self._holder)
            running = stack.push(first) if first else stack.enter_context(fresh())
            running.defer_signals(self._signals)
            try:
                spawn = spawn_attempt(
                    claim,
                    self._database,
                    is_kept=self._request.is_kept,
                    captures=self._captures,
                    is_searched=self._retry_if is not None,
                )
            except (InvalidInput, OSError) as error:
                ended = running.fail_to_start(error)
            else:
                live = LiveOutput(claim.message, claim.policy.output_limit)
                ended = running.run(
                    spawn, is_own, is_revoked, live if self._request.is_kept else None
                )
            self._signal, self._last = running.signal, ended
            outcome = self._outcome(ended)
            finished = self._finish(claim, outcome)
        progress = self._commit(finished)
        if ended.cause == spawning.SHORTAGE:
            complain(ended.why_not_started)
        message = progress.message
        self._print_captured(is_result=False)  # That of an earlier attempt, whose ack never came.
        self._captured = ended.whole(1) if self._captures else None
        # Exit 0 is not yet success: the attempt's transaction may have been refused.
        if message.state not in (DONE, WAITING):
            self._print_captured(is_result=False)
        has_failed = outcome.kind == outcomes.FAILED or message.failures > claim.message.failures
        if has_failed and not retries.is_over(message):
            self._announce_retry(message.id)
        return progress

    def _print_captured(self, *, is_result: bool) -> None:
        chunks, self._captured = self._captured, None
        if chunks is None:
            return
        if is_result:
            for chunk in chunks:
                streams.write_bytes(chunk)
        else:
            with suppress(OSError), open(2, "wb", closefd=False) as stderr:
                stderr.writelines(chunks)

    def _outcome(self, ended: Exit) -> Outcome:
        outcome = ended.outcome()
        if self._signal or ended.cause == spawning.SHORTAGE:
            reason = "its caller was interrupted" if self._signal else ended.why_not_started
            return outcome._replace(kind=outcomes.WITHDRAWN, fault=None, reason=reason)
        if outcome.kind == outcomes.FAILED and (why := why_not_again(ended, self._retry_if)):
            return outcome._replace(final=True, reason=why)
        return outcome

    def _finish(self, claim: Claim, outcome: Outcome) -> Commit[Progress]:
        """A call that may go on waits out any outage. One that is over must not hang on it."""
        policy = claim.policy
        is_last = policy.retries != FOREVER and claim.message.failures >= policy.retries
        may_go_on = outcome.kind == outcomes.FAILED and not (outcome.final or is_last)
        in_doubt: list[Progress] = []

        def write(outcome: Outcome) -> Commit[Progress]:
            results = []

            def finish(change: UnitOfWork) -> Progress:
                results.append(retries.finish(change, self._request, claim, outcome))
                return results[-1]

            try:
                return self._database.commit(finish)
            except OutcomeUnknown:
                in_doubt.extend(each for each in results[-1:] if retries.is_over(each.message))
                raise
            except Conflict:
                if not in_doubt or self._request.is_kept or claim.message.tx_id:
                    raise
                return Commit(in_doubt[-1], [])  # That commit deleted the call.

        def write_either() -> Commit[Progress]:
            try:
                return write(outcome)
            except RolledBack as refusal:
                return write(leases.as_rollback(outcome, refusal))

        if may_go_on:
            return self._outlast(write_either)
        return self._holder.record(
            write_either, f"the command ran ({outcome.fault or outcome.kind})"
        )

    def _announce_retry(self, message_id: int) -> None:
        if text := self._outlast(partial(self._database.read, next_attempt, message_id)):
            say(text)

    def _give_up(self) -> None:
        reason = "its caller was interrupted" if self._signal else "its caller failed"
        with suppress(*STORE_TROUBLE):  # Its lease runs out.
            self._database.commit(lambda c: callers.end(c, self._holder.token, reason), patience=2)

    def _conclude(self, message: MessageRow) -> int:
        last = self._last
        if message.state == DONE:
            return int(last is not None and last.stdout_error is not None)
        if self._signal:
            return last.status if last and message.state == CANCELLED else 128 + self._signal
        has_said_why = last and last.cause in (spawning.NOT_STARTED, spawning.SHORTAGE)
        kept = f"; see reliq inspect {message.id}" if self._request.is_kept else ""
        if message.state != DEAD:
            if not has_said_why:
                complain(f"it was cancelled{': ' + message.reason if message.reason else ''}{kept}")
        elif not (has_said_why or has_lost_reader()):
            fault = f" with {last.fault or message.fault}" if last else ""
            attempts = plural(message.failures, "attempt")
            at = at_failed_step(self._database, message) if self._request.is_kept else ""
            complain(f"gave up after {attempts}{fault}{at}: {message.reason}{kept}")
        if last is None and message.fault == "expired":
            return _TIMED_OUT
        return (last and last.status) or 1
