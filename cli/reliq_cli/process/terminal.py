"""Sharing the terminal with a command, which is in a process group of its own."""

import os
import signal
from contextlib import suppress

from reliq_cli.process.groups import signal_group


def _foreground_group(set_to: int | None = None) -> int | None:
    """None without a terminal."""
    try:
        terminal = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
    except OSError:
        return None
    # Taking the terminal back happens from the background, where it would otherwise stop us.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
    try:
        with suppress(OSError):
            if set_to is not None:
                os.tcsetpgrp(terminal, set_to)
            return os.tcgetpgrp(terminal)
        return None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(terminal)


def exists() -> bool:
    return _foreground_group() is not None


def _is_ours() -> bool:
    return _foreground_group() == os.getpgrp()


class Terminal:
    def __init__(self, group: int) -> None:
        self._group = group
        self.is_lent = False

    def lend(self) -> bool:
        if _is_ours():
            self.is_lent = _foreground_group(set_to=self._group) == self._group
        if self.is_lent:
            signal_group(self._group, signal.SIGCONT)  # It may have tried to read already.
        return self.is_lent

    def take_back(self) -> None:
        if self.is_lent:
            _foreground_group(set_to=os.getpgrp())
            self.is_lent = False

    def suspend(self) -> None:
        signal_group(self._group, signal.SIGTSTP)

    def on_suspended(self, number: int) -> None:
        """The command stopped: it wants the terminal, or the user typed Ctrl-Z."""
        wants_terminal = number in (signal.SIGTTIN, signal.SIGTTOU)
        if number == signal.SIGSTOP or (wants_terminal and self.lend()):
            return
        was_lent = self.is_lent
        self.take_back()
        # The shell sees only reliq's job, so that must stop in the command's place.
        did_stop = _stop_ourselves(number, with_group=was_lent or wants_terminal)
        if wants_terminal and not did_stop:
            # No shell is left to bring the job forward. The kernel hangs up on such jobs too.
            signal_group(self._group, signal.SIGHUP)
        if not ((was_lent or wants_terminal) and self.lend()):
            signal_group(self._group, signal.SIGCONT)


def _stop_ourselves(number: int, *, with_group: bool) -> bool:
    """Returns once continued; or at once with False, in an orphaned process group."""
    handler = signal.signal(number, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCONT])
    os.kill(0 if with_group else os.getpid(), number)
    was_continued = signal.SIGCONT in signal.sigpending()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    signal.signal(number, handler)
    return was_continued


def pass_on_interrupt() -> None:
    """Ends as Ctrl-C would have, with the calling script: a mere status lets its loop go on."""
    if _is_ours() and os.getsid(0) != os.getpid():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if _interrupt_went_to_command:
            os.killpg(0, signal.SIGINT)
        signal.raise_signal(signal.SIGINT)


_interrupt_went_to_command = False


def note_interrupt_went_to_command() -> None:
    global _interrupt_went_to_command
    _interrupt_went_to_command = True
