"""Watching over one running command: its lease, its terminal, and the signals that it is due."""

import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from typing import cast

from reliq_cli.foreground.stdin import File, Stdin
from reliq_cli.output import streams
from reliq_cli.process import pipes, spawning, terminal
from reliq_cli.process.guardian.client import Guardian
from reliq_cli.process.signals import Signals, poll_timeout
from reliq_cli.process.spawning import NEVER, Exit, Spawn
from reliq_cli.process.terminal import Terminal
from reliq_store import lazy
from reliq_store.model.errors import STORE_TROUBLE
from reliq_store.queue.holders import Holder
from reliq_store.storage.backend import Notifier
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_cli.process import live_output
    from reliq_store.storage import waiter

_LOOK_SECONDS = 0.1  # at most this often; and a quicker command never needs the notifier
_INPUT_SECONDS = 0.02  # between looks at how much of a file has been read
_QUIET_HOLD_SECONDS = 10.0
_HOLDING = "holding stdout until the attempt ends, in case it fails; --stream prints it as it comes"


class Terms(NamedTuple):
    """How a verb holds the work that its command is doing."""

    is_own: Callable[[UnitOfWork], bool] = lambda change: True  # asked at each renewal
    is_revoked: Callable[[Snapshot], bool] | None = None  # asked after others' commits
    on_input: Callable[[UnitOfWork], None] | None = None  # committed once stdin is first read
    is_sole: bool = False  # Nobody else may take it, so the command may outlast the lease.


class Supervision:
    """Nothing here may block on stderr, as nothing would renew the lease meanwhile."""

    def __init__(
        self,
        database: Database,
        holder: Holder | None,
        guardian: Guardian,
        signals: Signals,
        terms: Terms,
    ) -> None:
        self._database, self._holder, self._terms = database, holder, terms
        self._guardian, self._signals = guardian, signals
        self._stack = ExitStack()
        self._terminal: Terminal | None = None
        self._notifier: Notifier | None = None
        self._look_at = time.monotonic() + _LOOK_SECONDS if terms.is_revoked else NEVER
        self._input_at = self._hint_at = NEVER
        self._has_read = False
        self.signal: int | None = None  # with which someone ended the command

    @property
    def _lease_ends(self) -> float:
        return self._holder.ends if self._holder and not self._terms.is_sole else NEVER

    def start(self, spawn: Spawn, stdin: Stdin, live: "live_output.LiveOutput | None") -> None:
        """Raises OSError or MemoryError if the host is too short."""
        self._spawn = spawn._replace(at_terminal=terminal.exists(), is_live=live is not None)
        self._stdin, self._live = stdin, live
        file = stdin.read_ahead.file if stdin.read_ahead else None
        lent = {0: file.fileno()} if file else {}
        self._job = self._guardian.start(self._spawn, self._lease_ends, lent)
        if self._terms.on_input and isinstance(stdin, File):
            self._input_at = 0

    def until_exit(self) -> Exit:
        with self._stack:
            while True:
                self._wait()
                if ended := self._take_events():
                    return ended
                self._pass_on_signals()
                self._do_what_is_due(time.monotonic())

    def _wait(self) -> None:
        poller = select.poll()
        poller.register(self._guardian.fileno(), select.POLLIN)
        if self._terminal:  # A signal stays in its pipe until there is a process to pass it to.
            poller.register(self._signals.fileno(), select.POLLIN)
        is_about_to_look = self._look_at <= time.monotonic() + _LOOK_SECONDS
        if self._notifier and not is_about_to_look and (wakes := self._notifier.fileno()):
            poller.register(wakes, select.POLLIN)
        renew_at = self._holder.renew_at if self._holder else NEVER
        save_at = self._live.due_at if self._live else NEVER
        poller.poll(
            poll_timeout(min(renew_at, save_at, self._look_at, self._input_at, self._hint_at))
        )

    def _take_events(self) -> Exit | None:
        for kind, _, detail in self._guardian.events():
            if kind == "started":
                self._terminal = Terminal(detail)
                self._stack.callback(self._terminal.take_back)
                # In a pipeline the terminal stays with the others, until the command asks for it.
                if self._spawn.output == spawning.INHERIT and os.isatty(0) and os.isatty(1):
                    self._terminal.lend()
            elif kind == "suspended" and self._terminal:
                self._terminal.on_suspended(detail)
            elif kind == "output" and self._live:
                self._live.add(*detail)
            elif kind == "reading" and self._terms.on_input:
                self._has_read, self._input_at = True, 0
            elif kind == "holding" and self._spawn.holds < NEVER:
                self._hint_at = time.monotonic() + _QUIET_HOLD_SECONDS
            elif kind == "exited":
                self._note_how_it_ended(detail)
                return cast(Exit, detail)
        return None

    def _note_how_it_ended(self, ended: Exit) -> None:
        if ended.status == 0:
            self.signal = None
        elif ended.got_interrupt and self._terminal and self._terminal.is_lent and not self.signal:
            self.signal = signal.SIGINT
            terminal.note_interrupt_went_to_command()

    def _pass_on_signals(self) -> None:
        if self._terminal is None:
            return
        for number in self._signals.take():
            if number == signal.SIGTSTP:
                self._terminal.suspend()
            elif self.signal is None:
                self.signal = number
                self._guardian.relay_signal(self._job, number)
            else:
                self._guardian.stop(self._job, at_once=True)

    def _do_what_is_due(self, now: float) -> None:
        if self._holder and now >= self._holder.renew_at:
            if self._holder.keep(self._terms.is_own):
                self._guardian.renew(self._job, self._lease_ends)
            else:
                self._guardian.stop(self._job)
            lazy.load_ahead()
        if now >= self._input_at:
            self._input_at = NEVER if self._report_input() else now + _INPUT_SECONDS
        if self._live:
            live_output.save(self._database, [self._live])
        if now >= self._hint_at:
            self._hint_at = NEVER
            _name_stream_once()
        if now >= self._look_at:
            self._look_at = now + waiter.POLL_SECONDS  # A notification can be lost.
            self._look()
        elif self._notifier and self._notifier.clear():
            self._look_at = min(self._look_at, now + _LOOK_SECONDS)

    def _report_input(self) -> bool:
        assert self._terms.on_input
        if isinstance(self._stdin, File):
            self._stdin.note()
        if self._has_read or self._stdin.bytes_read:
            with suppress(*STORE_TROUBLE), self._database.waiting_at_most(_INPUT_SECONDS):
                self._database.commit(self._terms.on_input)
                return True
        return False

    def _look(self) -> None:
        assert self._terms.is_revoked
        with suppress(OSError, *STORE_TROUBLE):  # The next look finds out too.
            if self._notifier is None:
                self._notifier = self._database.backend.notifier()
                self._stack.callback(self._notifier.close)
            self._notifier.clear()
            if self._database.read(self._terms.is_revoked):
                self._guardian.stop(self._job)


@cache
def _name_stream_once() -> None:
    if pipes.has_room(2):
        streams.say(_HOLDING)
