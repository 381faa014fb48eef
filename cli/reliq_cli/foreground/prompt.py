"""Taking the answer to a question at the terminal."""

import os
import select
import termios
from contextlib import suppress

from reliq_store.features.steps import questions
from reliq_store.features.steps.model import APPROVED, REJECTED, Verdict
from reliq_store.features.steps.questions import Asking
from reliq_store.model.errors import Conflict
from reliq_store.queue import holders
from reliq_store.storage.database import Database

_VERDICTS: dict[bytes, Verdict] = {
    b"y": APPROVED,
    b"yes": APPROVED,
    b"n": REJECTED,
    b"no": REJECTED,
}


class Prompt:
    """Without a terminal, as under a worker, it does nothing."""

    def __init__(self, database: Database, asking: Asking) -> None:
        self._database, self._step = database, asking.step
        self._terminal: int | None = None
        self._groups = {os.getpgrp()}
        self._is_shown = False
        with suppress(OSError):
            self._terminal = os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)
            # Its caller keeps the terminal until the script wants it.
            for caller in database.read(holders.processes, [asking.message.holder or 0]):
                self._groups.add(os.getpgid(caller.pid))

    def attend(self) -> int | None:
        """Acts on what has been typed. Returns the descriptor to wait on, if any."""
        try:
            return self._attend(self._terminal) if self._terminal else None
        except BlockingIOError:
            return self._terminal
        except (OSError, termios.error, Conflict):  # It was hung up, or another answered first.
            self.close()
            return None

    def _attend(self, terminal: int) -> int | None:
        if os.tcgetpgrp(terminal) not in self._groups:  # To read would stop a background job.
            self._is_shown = False
            return None
        if self._is_shown and select.select([terminal], [], [], 0)[0]:
            self._is_shown = False
            if not (typed := os.read(terminal, 1024)):  # Ctrl-D leaves it to others.
                self.close()
                return None
            if verdict := _VERDICTS.get(typed.strip().lower()):
                step = self._step
                self._database.write(questions.answer, step.message_id, verdict, step.name)
                return None
        if not self._is_shown:
            termios.tcflush(terminal, termios.TCIFLUSH)  # What was typed before is no answer.
            os.write(terminal, b"approve? [y/n] ")
            self._is_shown = True
        return terminal

    def close(self) -> None:
        if self._terminal:
            with suppress(OSError):
                os.write(self._terminal, b"\n" if self._is_shown else b"")
            os.close(self._terminal)
            self._terminal = None
