"""Being the first process of a container that has no init.

The kernel gives that process every orphan to reap, and drops each signal that it has no handler
for. So it does an init's job and no more, and reliq runs as its child, like anywhere else.
"""

import os
import signal
from contextlib import suppress
from typing import NoReturn

from reliq_cli.process import terminal

_FROM_KERNEL = 0x80  # SI_KERNEL


def continue_in_child() -> None:
    """Returns in the child. The parent exits when that does, with its status."""
    shares_group = terminal.exists()  # It must stay in the terminal's foreground.
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If ignored, statuses are lost.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if child := os.fork():
            _serve(child, shares_group)
        if not shares_group:  # Or it would get a signal to the group twice.
            os.setpgid(0, 0)
    finally:
        signal.signal(signal.SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(child: int, shares_group: bool) -> NoReturn:
    while True:
        received = signal.sigwaitinfo(signal.valid_signals())
        # The terminal signals its whole foreground group, except when it hangs up.
        was_typed = received.si_code == _FROM_KERNEL and received.si_signo != signal.SIGHUP
        if received.si_signo == signal.SIGCHLD:
            _reap(child)
        elif not (shares_group and was_typed):
            with suppress(ProcessLookupError):
                os.kill(child, received.si_signo)


def _reap(child: int) -> None:
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            code = os.waitstatus_to_exitcode(ended[1])
            os._exit(code if code >= 0 else 128 - code)
