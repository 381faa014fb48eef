"""What to start, how to start it in a process group of its own, and how it ended."""

import errno
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome

LENT_DESCRIPTOR = 3

# Where a command's output goes.
KEEP = "keep"
KEEP_AND_SHOW = "keep and show"
INHERIT = "inherit"

# Why a command ended, if not of its own accord.
TIMEOUT = "timeout"
LEASE_LOST = "crash"
NOT_STARTED = "spawn"
STOPPED = "stopped"


class Spawn(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str | None]  # over reliq's own; None removes a variable
    folder: str | None = None
    stdin: bytes | None = b""  # None: reliq's own
    output: str = KEEP
    stdout_limit: int = limits.OUTPUT_BYTES
    timeout: float | None = None
    at_terminal: bool = False  # which it may be lent


class Exit(NamedTuple):
    code: int  # negative for a signal
    cause: str | None = None
    stdout: bytes = b""  # a byte longer than its limit, if it was cut
    stderr: bytes = b""
    got_interrupt: bool = False  # known only at a terminal
    stdout_error: str | None = None  # why its output could not be passed on

    @property
    def status(self) -> int:
        """As a shell would give it."""
        if self.cause == TIMEOUT:
            return 124
        status = self.code if self.code >= 0 else 128 - self.code
        return status or (1 if self.cause else 0)

    @property
    def fault(self) -> str | None:
        if self.cause and self.cause != STOPPED:
            return self.cause
        if self.code >= 0:
            return f"exit:{self.code}" if self.code else None
        names = {number.value: number.name.removeprefix("SIG") for number in signal.Signals}
        return f"signal:{names.get(-self.code, -self.code)}"

    def outcome(self) -> Outcome:
        # A command that was told to stop has not done its work, whatever status it leaves with.
        if self.cause == STOPPED:
            return Outcome(outcomes.INTERRUPTED, None, self.stdout, self.stderr)
        kind: outcomes.OutcomeKind = outcomes.FAILED if self.fault else outcomes.SUCCEEDED
        reason = "it was killed, as its lease could not be renewed"
        why = reason if self.cause == LEASE_LOST else None
        return Outcome(kind, self.fault, self.stdout, self.stderr, reason=why)


def own_argv(*words: str) -> list[str]:
    """-P keeps the working folder's modules from shadowing reliq's."""
    return [sys.executable, "-P", "-m", *words]


def not_started(error: OSError | ValueError, subject: str) -> Exit:
    cause = getattr(error, "strerror", None) or error
    message = os.fsencode(f"can't start {subject}: {cause}\n")
    return Exit(127 if isinstance(error, FileNotFoundError) else 126, NOT_STARTED, b"", message)


def launch(
    spawn: Spawn,
    env: Mapping[bytes, bytes],
    descriptors: Mapping[int, int],
    defaults: Sequence[int],
) -> int:
    """Returns the pid. `descriptors` maps the child's to ours; `defaults` are signals to reset.

    It changes this process's PATH, so it is for the guardian alone.
    """
    os.putenv(b"PATH", env.get(b"PATH", os.fsencode(os.defpath)))
    actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in descriptors.items()]

    def start(argv: Sequence[str]) -> int:
        return os.posix_spawnp(
            argv[0], [*argv], env, file_actions=actions, setsigdef=defaults, setpgroup=0
        )

    try:
        return start(spawn.argv)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return start(["/bin/sh", "-c", 'exec "$@"', "sh", *spawn.argv])  # a script without #!
