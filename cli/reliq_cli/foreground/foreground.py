"""One command in the foreground, under a lease: for run, retry, once, atomic and step."""

import os
import select
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Self

from reliq_cli.output.streams import complain
from reliq_cli.process import live_output, spawning, terminal
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.live_output import LiveOutput
from reliq_cli.process.signals import ASKED_TO_END, Signals, poll_timeout
from reliq_cli.process.spawning import Exit, Spawn
from reliq_cli.process.terminal import Terminal
from reliq_store import lazy
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.queue.holders import Holder
from reliq_store.storage.backend import Notifier
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

_LOOK_SECONDS = 0.1  # at most this often; and a quicker command never needs the notifier
_NEVER = float("inf")
_SPARE_DESCRIPTORS = 4  # for the locks of a commit, and the notifier


class Foreground:
    """From `run` to the end of the block, signals wait, so that the ending can be recorded.

    So do remarks: a write to stderr can block, and nothing would renew the lease meanwhile.
    """

    def __init__(self, database: Database, holder: Holder | None) -> None:
        """A step has no holder: the guardian of its attempt ends it with the script."""
        self._database = database
        self._holder = holder
        self._stack = ExitStack()
        self._terminal: Terminal | None = None
        self._notifier: Notifier | None = None
        self._signals: Signals | None = None
        self._remarks: list[str] = []
        self._output: LiveOutput | None = None
        self._shortage: OSError | None = None
        self._has_guardian = False
        self.signal: int | None = None  # with which someone ended the command

    def __enter__(self) -> Self:
        with suppress(OSError):  # `run` tries again, and reports it.
            self._start_guardian()
        return self

    def _start_guardian(self) -> None:
        if not self._has_guardian:
            self._guardian = self._stack.enter_context(Guardian(in_foreground=True))
            self._has_guardian = True

    def release(self) -> None:
        """Frees its process and descriptors, as before a long wait. `run` takes them again."""
        self._stack.close()
        self._has_guardian = False

    def __exit__(self, *_: object) -> None:
        self._stack.close()
        while self._remarks:
            complain(self._remarks.pop(0))

    def defer_signals(self, deferred: Signals | None = None) -> None:
        """For a caller whose `heeded_signals` must wait from before `run`, or already do."""
        self._signals = self._signals or deferred
        if self._signals is None:
            try:
                self._signals = self._stack.enter_context(Signals(*heeded_signals()))
            except OSError as error:
                self._shortage = error

    def run(
        self,
        spawn: Spawn,
        is_own: Callable[[UnitOfWork], bool] = lambda change: True,
        is_revoked: Callable[[], bool] | None = None,
        output: LiveOutput | None = None,
    ) -> Exit:
        """`is_own` is asked at each renewal, and `is_revoked` after others' commits.

        With `output`, what the command prints reaches the store while it runs.
        If the host is too short to start the command, the caller says so, with what follows.
        """
        self.defer_signals()
        signals = self._signals
        if self._shortage or signals is None:
            assert self._shortage
            return self._give_up(self._shortage, spawn)
        if early := [number for number in signals.take() if number != signal.SIGTSTP]:
            self.signal = early[0]
            return Exit(-self.signal)
        spawn = spawn._replace(at_terminal=terminal.exists(), is_live=output is not None)
        self._output = output
        try:
            self._start_guardian()
            _require_spare_descriptors()
            self._job = self._guardian.start(spawn, self._holder.ends if self._holder else _NEVER)
        except (OSError, MemoryError) as error:
            return self._give_up(error, spawn)
        look_at = time.monotonic() + _LOOK_SECONDS if is_revoked else None
        try:
            while True:
                self._wait(signals, look_at)
                if ended := self._take_events(spawn):
                    self._guardian.dismiss()  # It winds down while the ending is recorded.
                    return ended
                self._pass_on_signals(signals)
                now = time.monotonic()
                if self._holder and now >= self._holder.renew_at:
                    if self._holder.keep(is_own):
                        self._guardian.renew(self._job, self._holder.ends)
                    else:
                        self._guardian.stop(self._job)
                    lazy.load_ahead()
                if output:
                    live_output.save(self._database, [output])
                if is_revoked and look_at and now >= look_at:
                    self._look(is_revoked)
                    look_at = None
                elif self._notifier and not look_at and self._notifier.clear():
                    look_at = now + _LOOK_SECONDS
        finally:
            if self._terminal:
                self._terminal.take_back()

    def _give_up(self, shortage: Exception, spawn: Spawn) -> Exit:
        self.release()  # Recording this may need the descriptors.
        return spawning.not_started(shortage, spawn.argv[0])

    def fail_to_start(self, error: Exception) -> Exit:
        """In place of `run`, for a command that could not be prepared."""
        return self._conclude(spawning.not_started(error, "the command"))

    def _wait(self, signals: Signals, look_at: float | None) -> None:
        poller = select.poll()
        # A signal stays in its pipe until there is a process to pass it to.
        sources = [self._guardian.fileno(), signals.fileno() if self._terminal else None]
        for descriptor in [
            *sources,
            None if look_at or not self._notifier else self._notifier.fileno(),
        ]:
            if descriptor is not None:
                poller.register(descriptor, select.POLLIN)
        renew_at = self._holder.renew_at if self._holder else _NEVER
        times = (renew_at, look_at, self._output.due_at if self._output else None)
        poller.poll(poll_timeout(min(at for at in times if at is not None)))

    def _take_events(self, spawn: Spawn) -> Exit | None:
        for kind, _, detail in self._guardian.events():
            if kind == "started":
                self._terminal = Terminal(detail)
                # In a pipeline the terminal stays with the others, until the command asks for it.
                if spawn.output == spawning.INHERIT and os.isatty(0) and os.isatty(1):
                    self._terminal.lend()
            elif kind == "suspended" and self._terminal:
                self._terminal.on_suspended(detail)
            elif kind == "output" and self._output:
                self._output.add(*detail)
            elif kind == "exited":
                return self._conclude(detail)
        return None

    def _conclude(self, ended: Exit) -> Exit:
        was_lent = self._terminal and self._terminal.is_lent
        if self._terminal:
            self._terminal.take_back()  # before anything is said on it
        if ended.status == 0:
            self.signal = None
        elif ended.got_interrupt and was_lent and self.signal is None:
            self.signal = signal.SIGINT
            terminal.note_interrupt_went_to_command()
        self._remarks += _remarks_on(ended)
        return ended

    def _pass_on_signals(self, signals: Signals) -> None:
        if self._terminal is None:
            return
        for number in signals.take():
            if number == signal.SIGTSTP:
                self._terminal.suspend()
            elif self.signal is None:
                self.signal = number
                self._guardian.relay_signal(self._job, number)
            else:
                self._guardian.stop(self._job, at_once=True)

    def _look(self, is_revoked: Callable[[], bool]) -> None:
        with suppress(OSError, *STORE_TROUBLE):  # The next renewal finds out too.
            if self._notifier is None:
                self._notifier = self._database.backend.notifier()
                self._stack.callback(self._notifier.close)
            if is_revoked():
                self._guardian.stop(self._job)


def heeded_signals() -> list[int]:
    """What is ignored, as after `&` in a script, the command ignores too."""
    numbers = (*ASKED_TO_END, signal.SIGQUIT, signal.SIGTSTP)
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def _require_spare_descriptors() -> None:
    """A command must not start unless its lease can be renewed and its ending recorded."""
    with ExitStack() as stack:
        for _ in range(_SPARE_DESCRIPTORS):
            stack.callback(os.close, os.dup(0))


def _remarks_on(ended: Exit) -> Iterator[str]:
    if ended.stdout_error:
        yield f"the command's output could not be written: {ended.stdout_error}"
    if ended.had_leftovers:
        yield spawning.LEFTOVERS_KILLED
    if ended.cause == spawning.NOT_STARTED:
        yield ended.why_not_started
    elif ended.cause == spawning.LEASE_LOST:
        yield "the command was killed, as its lease could not be renewed in time"
