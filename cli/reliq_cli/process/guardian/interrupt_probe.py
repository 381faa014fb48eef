"""Learning of a Ctrl-C that went to a command's process group, and not to reliq's."""

import os
import signal
from contextlib import suppress
from typing import NoReturn


class InterruptProbe:
    """An idle member of the group. The command's status can't tell: ssh, for one, exits 255."""

    def __init__(self, group: int) -> None:
        until_asked, self._asking = os.pipe()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self._pid = os.fork()
            if self._pid == 0:
                _wait_and_exit(until_asked, self._asking)
        except OSError:
            os.close(self._asking)
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.close(until_asked)
        with suppress(OSError):  # The command may be gone already.
            os.setpgid(self._pid, group)

    def saw_interrupt(self) -> bool:
        """Ask once: it ends the probe."""
        try:
            is_alive = os.waitpid(self._pid, os.WNOHANG)[0] == 0
        except ChildProcessError:  # It was killed with the group.
            is_alive = False
        os.close(self._asking)
        if not is_alive:
            return False
        os.kill(self._pid, signal.SIGCONT)
        return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1]) == 1


def _wait_and_exit(until_asked: int, asking: int) -> NoReturn:
    try:
        os.close(asking)  # first, as listing the rest takes a descriptor
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # An ignored signal need not stay pending.
        for descriptor in map(int, os.listdir("/dev/fd")):
            if descriptor != until_asked:
                with suppress(OSError):
                    os.close(descriptor)
        os.read(until_asked, 1)
    finally:
        os._exit(signal.SIGINT in signal.sigpending())
