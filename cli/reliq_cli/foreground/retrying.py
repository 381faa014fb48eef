"""The loop of `retry`: attempts in the foreground, and the waits between them."""

import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial

from reliq_cli.foreground.attempt import Attempt, CutOff, Foreground, Terms
from reliq_cli.foreground.retry_command import (
    at_failed_step,
    next_attempt,
    passed_over_step,
    spawn_attempt,
)
from reliq_cli.foreground.stdin import Given, Stdin
from reliq_cli.foreground.stdout import Stdout
from reliq_cli.output.streams import complain, say
from reliq_cli.process import pipes, spawning
from reliq_cli.process.spawning import Spawn
from reliq_store import lazy
from reliq_store.features.calls import callers, retries
from reliq_store.features.calls.retries import Progress, RetryRequest
from reliq_store.model import outcomes
from reliq_store.model.errors import STORE_TROUBLE, Conflict, OutcomeUnknown, RolledBack
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, LOCK_FAULTS, WAITING, WAITS_FOR_LOCK
from reliq_store.model.text import plural, quoted
from reliq_store.policy.retry import may_follow
from reliq_store.queue import leases
from reliq_store.queue.claim import Claim
from reliq_store.storage.database import Commit, Database, T
from reliq_store.storage.outages import Deadline
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.storage.waiter import Waiter

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.ci import withheld
    from reliq_cli.foreground import kept_input, names, readings
    from reliq_cli.output import job_changes
    from reliq_cli.process import enclosing
    from reliq_store.features.calls import foreground as calls
    from reliq_store.features.calls import remembered
    from reliq_store.features.history import failures
    from reliq_store.features.locks import tickets, watch
    from reliq_store.features.steps import additions
    from reliq_store.features.variables import needs
    from reliq_store.model import fingerprints

_TIMED_OUT = 124
_LOST_UNDOS = (
    "its steps were not undone, and their undos are not kept; "
    "--name keeps them for reliq cancel --undo, and --undo-on-death runs them when it gives up"
)


class RetryLoop:
    def __init__(
        self,
        database: Database,
        request: RetryRequest,
        retry_if: re.Pattern[bytes] | None,
        stdin: Stdin,
        stdout: Stdout,
        script: "enclosing.Script | None" = None,  # that its steps belong to
        report: "reporting.Report | None" = None,
    ) -> None:
        self._script = script
        self._database, self._request, self._retry_if = database, request, retry_if
        self._holder = request.holder
        self._foreground = Foreground(database, request.holder, stdin, stdout, report)
        self._waiter = Waiter(database, None)
        self._stack = ExitStack()
        self._line: watch.Watch | None = None
        self._is_throttled = self._has_lost_undos = False
        self._ttl = Deadline(None)
        self.message_id = 0
        self.is_cut_off = False
        self.notices: Sequence[int] = ()
        self._changes: Sequence[failures.Change] = ()
        self._inputs = request.work.inputs if request.work else None
        self._has_waited = False
        self._failed_step: str | None = None

    def run(self) -> int:
        """Returns the exit status."""
        foreground = self._foreground
        with foreground, self._waiter, self._stack:
            # A name may be done already. But a lock is taken with a guardian, for others to watch.
            if self._request.has_lock or not self._request.is_kept:
                foreground.prepare()
            start = self._start()
            if start.how == "elsewhere":
                complain(f"gave up waiting for {quoted(self._request.name)}: the TTL ran out")
                return _TIMED_OUT
            message = start.progress.message
            self.message_id, self._ttl = message.id, Deadline(start.ttl or None)
            try:
                message = self._work(start.progress)
            except CutOff as outage:
                self.is_cut_off, last_words = True, f"gave up waiting for the store: {outage}"
            # Exit 0 is not yet success: a transaction may have been refused, or an ack not come.
            if foreground.stdout.captures and message.state != DONE:
                foreground.withhold_output()
        if self.is_cut_off:
            complain(last_words)
            return 128 + foreground.signal if foreground.signal else _TIMED_OUT
        if start.how == "done":
            names.share_success(self._database, self._request, message, foreground, start.remark)
        status = self._conclude(message)
        if self._failed_step:
            complain(passed_over_step(self._request, self._failed_step))
        if self._changes:
            job_changes.tell_of(self._changes)
        if self._has_lost_undos:
            complain(_LOST_UNDOS)
        return status

    def _work(self, progress: Progress) -> MessageRow:
        try:
            while not retries.is_over(progress.message) and self._foreground.signal is None:
                progress = self._attempt(progress.claim) if progress.claim else self._wait(progress)
        finally:
            if not retries.is_over(progress.message):
                self._give_up(progress.message)
        self._has_lost_undos |= progress.has_lost_undos
        self.notices, self._changes = progress.notices, progress.changes
        self._failed_step = progress.failed_step
        return progress.message

    def _commit(self, done: Commit[T]) -> T:
        if done.policy_requests:
            self._database.listener.on_policy_requests(self._database, done.policy_requests)
        return done.result

    def _start(self) -> retries.Start:
        """It is still `elsewhere` only if the TTL ran out first."""

        def start(change: UnitOfWork) -> retries.Start:
            started = retries.start(change, self._request)
            if started.how != "elsewhere":  # From here, it must clean up.
                self._foreground.defer_signals()
            return started

        while (started := self._commit(self._database.commit(start))).how == "elsewhere":
            if (request := names.await_other(self._database, self._request, started)) is None:
                return started
            self._request, self._has_waited = request, True
        if self._request.name is not None and started.how != "done":
            verb = "starting" if started.how == "started" else "resuming"
            where = f"message {started.progress.message.id} in {self._database.backend.name}"
            why = f"; {started.remark}" if started.remark else ""
            say(f"{verb} {quoted(self._request.name)} as {where}{why}")
        return started

    def _wait(self, progress: Progress) -> Progress:
        self._has_waited = True
        if progress.throttle and not self._is_throttled:
            say(f"waiting to start: {progress.throttle.why}")
        self._is_throttled = progress.throttle is not None
        if self._request.has_lock:
            self._foreground.prepare()
        if progress.message.reason == WAITS_FOR_LOCK:
            self._wait_in_line(progress)
        elif progress.idle_seconds:
            lazy.load_ahead()
            seconds = min(progress.idle_seconds, self._holder.renew_at - time.monotonic())
            self._waiter.pause(seconds, self._foreground.defer_signals().fileno())
        if self._foreground.heed_signals():
            return progress
        advance = partial(retries.advance, request=self._request, message_id=progress.message.id)
        write = partial(self._database.commit, advance)
        advanced = self._commit(self._foreground.outlast(write, self._ttl))
        message = advanced.message
        if message.failures > progress.message.failures and not retries.is_over(message):
            self._announce_retry(message.id)  # It was nacked, or its ack never came.
        return advanced

    def _wait_in_line(self, progress: Progress) -> None:
        if self._line is None:
            self._line = self._stack.enter_context(
                closing(watch.Watch(self._database, self._holder))
            )
            with suppress(*STORE_TROUBLE):
                why = self._database.read(tickets.why_waiting, progress.message)
                say(f"{why}; waiting for it")
        self._line.pause(progress.idle_seconds, self._foreground.defer_signals().fileno())

    def _attempt(self, claim: Claim) -> Progress:
        foreground, is_kept = self._foreground, self._request.is_kept
        if self._has_waited and self._request.inputs:
            self._note_inputs(claim)
        may_repeat = may_follow(claim.policy, claim.message.failures)
        is_searched = may_repeat and self._retry_if is not None
        ran = foreground.attempt(
            partial(self._spawn, claim, is_searched=is_searched),
            self._terms(claim),
            may_repeat=may_repeat,
            kept_in=(claim.message, claim.policy.output_limit) if is_kept else None,
            message=claim.message,
        )
        outcome = self._outcome(ran, is_searched=is_searched)
        may_go_on = may_repeat and outcome.kind == outcomes.FAILED and not outcome.final
        progress = self._commit(self._finish(claim, outcome, may_go_on=may_go_on))
        if ran.ended.cause == spawning.SHORTAGE:
            complain(ran.ended.why_not_started)
        message = progress.message
        if not retries.is_over(message) and message.state != WAITING:
            foreground.withhold_output()
            if outcome.kind == outcomes.FAILED or message.failures > claim.message.failures:
                self._announce_retry(message.id)
        return progress

    def _note_inputs(self, claim: Claim) -> None:
        """A success must stand for what it ran on, which may have changed during a wait."""
        now = names.inputs_now(self._database, self._request)
        self._keep_lease()
        if now != self._inputs:
            write = partial(self._database.write, remembered.note_other_inputs, claim.message, now)
            self._foreground.outlast(write, self._ttl)
            self._inputs = now

    def _spawn(self, claim: Claim, *, is_searched: bool) -> Spawn:
        message = claim.message
        spawn = spawn_attempt(claim, self._database, self._request, is_searched=is_searched)
        if self._script is None:
            return spawn
        script = self._script.in_attempt(message.id, message.attempts)
        return spawn._replace(env=script.adopting(spawn.env))

    def _terms(self, claim: Claim) -> Terms:
        request = self._request

        def is_revoked(view: Snapshot) -> bool:
            # Another host can't tell a suspended call from a killed one. Only its record is lost.
            if not (request.is_kept or callers.is_registered(view, self._holder.token)):
                return False
            return bool(leases.revoked(view, [claim.message]))

        def is_own(change: UnitOfWork) -> bool:
            if request.is_kept:
                callers.require(change, self._holder)
            return not is_revoked(change)

        on_input = kept_input.on_first_read(claim) if request.is_kept else None
        return Terms(is_own, is_revoked, on_input, request.is_sole)

    def _outcome(self, ran: Attempt, *, is_searched: bool) -> Outcome:
        foreground, (ended, outcome, why) = self._foreground, ran
        if is_searched and outcome.kind == outcomes.FAILED and not (why or foreground.signal):
            why = self._why_no_match(ended)
        if foreground.signal or ended.cause == spawning.SHORTAGE:
            reason = "its caller was interrupted" if foreground.signal else ended.why_not_started
            return outcome._replace(kind=outcomes.WITHDRAWN, fault=None, reason=reason)
        if outcome.kind == outcomes.FAILED and why:
            return outcome._replace(final=True, reason=why)
        if self._request.name is not None and foreground.stdout.lacks_end(ended):
            return outcome._replace(
                stdout=outcome.stdout + outcomes.REST_CUT_MARK,
                result=outcome.stdout if outcome.result is None else outcome.result,
            )
        return outcome

    def _why_no_match(self, ended: spawning.Exit) -> str | None:
        assert self._retry_if
        try:
            if self._foreground.has_printed(self._retry_if, self._ttl) is not False:
                return None
        except OSError as error:
            return f"its output could not be searched: {error.strerror}"
        for spool in (each for n, each in ended.spools.items() if n and each.trouble):
            return f"only the end of its output could be searched: {spool.trouble}"
        return "its output did not match --retry-if"

    def _finish(self, claim: Claim, outcome: Outcome, *, may_go_on: bool) -> Commit[Progress]:
        """A call that may go on waits out any outage. One that is over must not hang on it."""
        request, foreground = self._request, self._foreground
        stdin = foreground.stdin
        has_input = request.is_kept and (stdin.is_own or stdin.bytes_read)
        saved = kept_input.save(self._database, claim, stdin) if has_input else None
        reading = self._reading(outcome) if request.name is not None else None
        is_success = outcome.kind == outcomes.SUCCEEDED
        added = None
        if foreground.report and foreground.last and is_success and request.name is not None:
            save = partial(needs.save, self._database)
            added = withheld.set_aside(foreground.report.additions(), foreground.last, save)
        in_doubt: list[Progress] = []

        def write(outcome: Outcome) -> Commit[Progress]:
            results = []

            def finish(change: UnitOfWork) -> Progress:
                if has_input:
                    calls.set_input(change, claim, saved)
                results.append(retries.finish(change, request, claim, outcome))
                if reading and results[-1].message.attempts == claim.message.attempts:
                    remembered.save_stdin(change, claim.message.id, reading)
                if added:
                    additions.save_with_attempt(change, claim.message, added)
                return results[-1]

            try:
                return self._database.commit(finish)
            except OutcomeUnknown:
                in_doubt.extend(each for each in results[-1:] if retries.is_over(each.message))
                raise
            except Conflict:
                if not in_doubt or request.is_kept or claim.message.tx_id:
                    raise
                return Commit(in_doubt[-1], [])  # That commit deleted the call.

        def write_either() -> Commit[Progress]:
            try:
                return write(outcome)
            except RolledBack as refusal:
                return write(leases.as_rollback(outcome, refusal))

        if may_go_on:
            return foreground.outlast(write_either, self._ttl)
        is_wanted = request.is_kept or claim.message.tx_id or claim.policy.await_ack
        if is_wanted or claim.policy.reply_to or outcome.kind != outcomes.SUCCEEDED:
            what = f"the command ran ({outcome.fault or outcome.kind})"
            return foreground.record(write_either, what)
        with suppress(Conflict, OutcomeUnknown):  # It is only to be deleted, as a sweep will do.
            return self._holder.record(write_either, "the command ran")
        done = claim.message.copy()
        done.state = DONE
        return Commit(Progress(done), [])

    def _reading(self, outcome: Outcome) -> "fingerprints.Reading | None":
        """What a success read; or after a failure, what a replay would be given."""
        stdin = self._foreground.stdin
        if outcome.kind == outcomes.SUCCEEDED or isinstance(stdin, Given):
            return readings.taken(stdin, self._keep_lease)
        return readings.taken(Given(data)) if (data := stdin.to_keep()) else None

    def _keep_lease(self) -> None:
        with suppress(*STORE_TROUBLE):  # Recording the ending waits for the store.
            self._holder.keep(lambda change: True)

    def _announce_retry(self, message_id: int) -> None:
        read = partial(self._database.read, next_attempt, message_id)
        if text := self._foreground.outlast(read, self._ttl):
            say(text)

    def _give_up(self, message: MessageRow) -> None:
        reason = "its caller was interrupted" if self._foreground.signal else "its caller failed"
        self._foreground.release()  # The command must be gone before its lock is.
        with suppress(*STORE_TROUBLE):  # Its lease runs out.
            end = partial(retries.end, request=self._request, message=message, reason=reason)
            self._has_lost_undos = self._database.commit(end, patience=2).result

    def _conclude(self, message: MessageRow) -> int:
        last, signal = self._foreground.last, self._foreground.signal
        if message.state == DONE:
            return int(self._foreground.has_lost_output)
        if signal:
            is_commands = last and last.status and message.state == CANCELLED
            return self._foreground.status if is_commands else 128 + signal
        has_said_why = last and last.cause in (spawning.NOT_STARTED, spawning.SHORTAGE)
        kept = f"; see reliq inspect {message.id}" if self._request.is_kept else ""
        if message.state == DEAD and message.fault in LOCK_FAULTS:
            complain(str(message.reason))
            return LOCK_FAULTS[message.fault]
        if message.state != DEAD:
            if not has_said_why:
                complain(f"it was cancelled{': ' + message.reason if message.reason else ''}{kept}")
        elif not (has_said_why or pipes.is_hung_up(1)):
            fault = f" with {last.fault or message.fault}" if last else ""
            attempts = plural(message.failures, "attempt")
            at = at_failed_step(self._database, message) if self._request.is_kept else ""
            complain(f"gave up after {attempts}{fault}{at}: {message.reason}{kept}")
        if last is None and message.fault == "expired":
            return _TIMED_OUT
        return (last and last.status) or 1
