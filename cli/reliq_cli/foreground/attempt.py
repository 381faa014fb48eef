"""Running a command as its caller would have: the one way, for every verb that does.

    with Foreground(database, holder, stdin, stdout) as foreground:
        ran = foreground.attempt(spawn, terms)
        foreground.record(write, what)
    return foreground.status

A verb says what to run and how it holds the work, and then records the ending. What the command
reads, where its output goes, what of that may be stored, and which signals reach it are all here.
"""

import os
import re
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self, cast

from reliq_cli.foreground.stdin import Stdin, passed_on
from reliq_cli.foreground.stdout import Stdout
from reliq_cli.foreground.supervision import Supervision
from reliq_cli.foreground.supervision import Terms as Terms
from reliq_cli.output.streams import complain
from reliq_cli.process import spawning
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.masking import Masking
from reliq_cli.process.signals import ASKED_TO_END, Signals, poll_timeout
from reliq_cli.process.spawning import NEVER, Exit, Spawn
from reliq_store import lazy
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput, OutcomeUnknown, ReliqError
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.queue.holders import Holder
from reliq_store.storage.backend import Locked
from reliq_store.storage.database import Database, T
from reliq_store.storage.outages import Deadline, outlast, record_ending
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.foreground import search, substitutions
    from reliq_cli.process import live_output, surroundings

_SPARE_DESCRIPTORS = 4  # for the locks of a commit, and the notifier


class Attempt(NamedTuple):
    """How a command ended."""

    ended: Exit
    outcome: Outcome  # with its secrets masked: store nothing else
    why_not_again: str | None  # if no other attempt could do what this one was to


class CutOff(Exception):
    """A signal or a deadline ended the wait for a store that could not be used."""


class Foreground:
    """A call's attempts. From the first to the end of the block, signals wait for the verb.

    The last attempt's output is delivered after the block, where a signal can end a slow write.
    """

    def __init__(
        self,
        database: Database,
        holder: Holder | None,
        stdin: Stdin,
        stdout: Stdout,
        report: "reporting.Report | None" = None,
    ) -> None:
        """A step has no holder, as the attempt that it is part of has one."""
        self._database, self._holder = database, holder
        self.stdin, self.stdout, self.report = stdin, stdout, report
        self._stack, self._guardian_stack = ExitStack(), ExitStack()
        self._guardian: Guardian | None = None
        self._signals: Signals | None = None
        self._remarks: list[str] = []
        self._undelivered: Exit | None = None
        self._substitutions: list[substitutions.Substitution] = []
        self.last: Exit | None = None
        self.signal: int | None = None  # with which someone ended the call
        self.has_lost_output = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.release()
        self._stack.close()
        ended = self._undelivered
        if ended and self.stdout.captures and (ended.status or error):
            self.withhold_output()
        elif ended and (trouble := self.stdout.deliver(ended)):
            self.has_lost_output = True
            self._remarks.append(trouble)
        self._make_remarks()

    @property
    def status(self) -> int:
        """After the block: the last attempt's, but never 0 if its output was lost."""
        assert self.last
        return self.last.status or int(self.has_lost_output)

    def prepare(self) -> None:
        """Call it before the commit that takes the work, so that the guardian starts meanwhile."""
        with suppress(OSError):  # `attempt` tries again, and reports it.
            self._start_guardian()

    def _start_guardian(self) -> Guardian:
        if self._guardian is None:
            self.release()  # One that was dismissed is still to be waited for.
            self._guardian = self._guardian_stack.enter_context(Guardian(in_foreground=True))
            if self._holder:
                self._holder.guardian = self._guardian.pid
        return self._guardian

    def release(self) -> None:
        """Frees what `prepare` took, as for a long wait before the first attempt."""
        self._guardian_stack.close()
        self._guardian = None

    def defer_signals(self) -> Signals:
        """Call it in the commit that takes the work, if a signal from then on must be recorded."""
        if self._signals is None:
            # What is ignored, as after `&` in a script, the command ignores too.
            numbers = (*ASKED_TO_END, signal.SIGQUIT, signal.SIGTSTP)
            heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
            self._signals = self._stack.enter_context(Signals(*heeded))
        return self._signals

    def attempt(
        self,
        make_spawn: Callable[[], Spawn],
        terms: Terms,
        *,
        may_repeat: bool = False,
        kept_in: tuple[MessageRow, int] | None = None,
        message: MessageRow | None = None,
    ) -> Attempt:
        """Runs the command once. The spawn's `output` is the least that the verb must see of it.

        `may_repeat` says that another attempt could follow a failure. `kept_in` is the message
        that gets the output while the command runs, and how much of it. If `message` is a run of
        a job, its surroundings are noted.
        """
        self.withhold_output()
        masking, around = Masking({}), None
        try:
            spawn = self.stdin.give(make_spawn(), may_repeat=may_repeat)
            spawn = self.report.watch(spawn) if self.report else spawn
            spawn = self.stdout.route(spawn, may_repeat=may_repeat)._replace(leaves_running=True)
        except (InvalidInput, OSError) as error:  # An env file can no longer be read.
            ended = spawning.not_started(error, "the command")
        else:
            masking = Masking(spawn.env, spawn.argv)
            around = surroundings.of_spawn(spawn, message) if message and message.is_run else None
            if may_repeat and not self.last and (descriptors := passed_on()):
                self._substitutions = substitutions.of_command(spawn.argv, descriptors)
            ended = self._run(spawn, terms, kept_in and live_output.LiveOutput(*kept_in, masking))
        self.last = self._undelivered = ended
        self.stdin.note(ended)
        self._remarks += _remarks_on(ended)
        outcome = masking.for_store(ended.outcome(), ended.secrets, is_log=self.stdout.is_log)
        outcome = outcome._replace(surroundings=around)
        if self.report:
            self.report.note(ended, outcome, is_log=self.stdout.is_log)
        if not ended.status:
            return Attempt(ended, outcome, None)
        why = ended.why_final or self.stdout.why_not_again(ended) or self.stdin.why_not_again
        for substitution in self._substitutions if may_repeat else ():
            why = why or substitution.refill()
        return Attempt(ended, outcome, why if may_repeat or ended.why_final else None)

    def _run(self, spawn: Spawn, terms: Terms, live: "live_output.LiveOutput | None") -> Exit:
        try:
            signals = self.defer_signals()
            if self.heed_signals():
                return Exit(-cast(int, self.signal))
            guardian = self._start_guardian()
            _require_spare_descriptors()
            running = Supervision(self._database, self._holder, guardian, signals, terms)
            running.start(spawn, self.stdin, live)
        except (OSError, MemoryError) as shortage:
            self.release()  # Recording this may need the descriptors.
            return spawning.not_started(shortage, spawn.argv[0])
        ended = running.until_exit()
        self.signal = running.signal
        if not (ended.status or ended.stdin_read):
            guardian.dismiss()  # It winds down while the ending is recorded.
            self._guardian = None
        return ended

    def withhold_output(self) -> None:
        """The last attempt's output is not the call's."""
        ended, self._undelivered = self._undelivered, None
        if ended:
            self.stdout.set_aside(ended)
            if self.report and ended.stdout_is_held:
                self.report.note_stdout_logged()

    def has_printed(self, pattern: re.Pattern[bytes], deadline: Deadline) -> bool | None:
        """Of the last attempt, given `keeps_whole`. None if a signal or the deadline came first."""
        assert self.last
        with search.searching(pattern, self.last) as answer:
            while not self.heed_signals() and deadline.left() != 0:
                if self._holder:
                    self._holder.keep(lambda change: True)
                timeout = poll_timeout(self._holder.renew_at if self._holder else NEVER) / 1000
                if self._sleep(deadline.at_most(timeout), answer):
                    return bool(os.read(answer, 1))
        return None

    def record(self, write: Callable[[], T], what: str) -> T:
        """Writes the ending, or raises OutcomeUnknown. A success waits out a lock, however long."""
        try:
            return self._holder.record(write, what) if self._holder else record_ending(write, what)
        except OutcomeUnknown as unknown:
            if isinstance(unknown.__context__, Locked) and self.last and not self.last.status:
                with suppress(CutOff, *STORE_TROUBLE):
                    return self.outlast(write, Deadline(None))
            raise
        finally:
            self._make_remarks()

    def outlast(self, use_store: Callable[[], T], deadline: Deadline) -> T:
        """Waits out any outage, for a call that may go on. Raises CutOff."""

        def sleep(seconds: float) -> None:
            self._sleep(seconds)
            if self.heed_signals():
                raise CutOff(cast(ReliqError, sys.exception()).cause)

        holder, tell = self._holder, self._database.listener.on_outage
        trying = partial(holder.trying, use_store) if holder else use_store
        try:
            lease = holder.lease if holder else NEVER
            return outlast(trying, deadline, tell, repeats=True, lease=lease, sleep=sleep)
        except STORE_TROUBLE as trouble:
            if deadline.left() == 0:
                raise CutOff(trouble.cause) from None
            raise
        finally:
            self._make_remarks()

    def pause(self, seconds: float) -> None:
        """Between attempts. A signal that ends the call ends it too."""
        deadline = Deadline(seconds)
        while not self.heed_signals() and deadline.left():
            self._sleep(deadline.at_most(86400))

    def _sleep(self, seconds: float, also: int | None = None) -> bool:
        """Until there is a signal; or with True, until `also` can be read."""
        poller = select.poll()
        for descriptor in filter(None, (self.defer_signals().fileno(), also)):
            poller.register(descriptor, select.POLLIN)
        return also in dict(poller.poll(1000 * seconds))

    def heed_signals(self) -> bool:
        """While no command runs. True if one has ended the call."""
        for number in self.defer_signals().take():
            if number == signal.SIGTSTP:
                signal.raise_signal(signal.SIGSTOP)
            else:
                self.signal = self.signal or number
        return self.signal is not None

    def _make_remarks(self) -> None:
        """They wait until the ending is recorded, as a write to stderr can block."""
        while self._remarks:
            complain(self._remarks.pop(0))


def _require_spare_descriptors() -> None:
    """A command must not start unless its lease can be renewed and its ending recorded."""
    with ExitStack() as stack:
        for _ in range(_SPARE_DESCRIPTORS):
            stack.callback(os.close, os.dup(0))


def _remarks_on(ended: Exit) -> Iterator[str]:
    if ended.had_leftovers:
        yield spawning.LEFTOVERS_KILLED
    if ended.cause == spawning.NOT_STARTED:
        yield ended.why_not_started
    elif ended.cause == spawning.LEASE_LOST:
        yield "the command was killed, as its lease could not be renewed in time"
