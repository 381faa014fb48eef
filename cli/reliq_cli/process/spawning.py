"""What to start, and how it ended."""

import signal
import sys
from collections.abc import Mapping, Sequence
from typing import IO, Final, Literal

from reliq_cli.process.lack import lacking as lacking
from reliq_cli.process.spool import Packed, Spool
from reliq_store.model import limits, outcomes
from reliq_store.model.outcomes import Outcome
from reliq_store.tuples import NamedTuple

LENT_DESCRIPTOR = 3
NEVER = float("inf")
# A kill may repeat the items of a `map` that ended in its last 50 ms. The rest is for their commit.
LONGEST_UNRECORDED_SECONDS = 0.04

# Where a command's output goes.
Output = Literal["keep", "keep and show", "keep and show stdout", "merge and show", "inherit"]
KEEP: Final = "keep"
KEEP_AND_SHOW: Final = "keep and show"
KEEP_AND_SHOW_STDOUT: Final = "keep and show stdout"  # and inherit stderr
MERGE_AND_SHOW: Final = "merge and show"  # through one pipe, shown on stdout and kept as stderr
INHERIT: Final = "inherit"

# Why a command ended, if not of its own accord.
Cause = Literal["timeout", "idle", "crash", "spawn", "shortage", "stopped", "recalled"]
TIMEOUT: Final = "timeout"
IDLE: Final = "idle"
LEASE_LOST: Final = "crash"
NOT_STARTED: Final = "spawn"
SHORTAGE: Final = "shortage"  # It did not start, through no fault of its own.
STOPPED: Final = "stopped"
RECALLED: Final = "recalled"  # It was still waiting for a slot.

# What the guardian reports of a command.
EventKind = Literal["started", "suspended", "output", "reading", "holding", "unstoppable", "exited"]


LEFTOVERS_KILLED = "the command left processes running, and they were killed"
_TRY_AGAIN = 75


class Spawn(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str | None]  # over reliq's own; None removes a variable
    folder: str | None = None
    stdin: bytes | None = b""  # None: reliq's own
    output: Output = KEEP
    stdout_limit: int = limits.OUTPUT_BYTES
    timeout: float | None = None
    at_terminal: bool = False  # which it may be lent
    umask: int | None = None  # None: reliq's own
    stderr_limit: int = limits.OUTPUT_BYTES
    keeps_whole: bool = False  # in `Exit.spools`
    is_live: bool = False  # Its output is reported as it comes, too.
    outlasts_reader: float = 0  # seconds for which output is still kept, if it can't be passed on
    # Not None: reliq's stdin is given through a pipe, and this much of what is read is kept.
    spools_stdin: int | None = None
    digests_stdin: bool = False  # what is read of that
    read_ahead: Packed | None = None  # what reliq has taken of it. Its file is lent as 0.
    holds: float = 0  # Stdout is shown only once there is more than this, or no room for it.
    result_limit: int = 0  # A success's stdout is kept whole if it is no longer than this.
    stdout_is_log: bool = False
    leaves_running: bool = False  # After a success, what it started is not stopped.
    idle_timeout: float | None = None  # It needs both streams to pass through the guardian.
    slots: int = 0  # Not 0: it waits in the guardian until fewer such commands than this run.


class Exit(NamedTuple):
    code: int  # negative for a signal
    cause: Cause | None = None
    stdout: bytes = b""  # a byte longer than its limit, if it was cut
    stderr: bytes = b""
    got_interrupt: bool = False  # known only at a terminal
    stdout_error: str | None = None  # why its output could not be passed on
    lost_reader: bool = False  # Whoever read its output left early, as `head` does.
    had_leftovers: bool = False  # which were killed
    offsets: tuple[int, int] = (0, 0)  # at which `stdout` and `stderr` begin in their streams
    stdout_was_closed: bool = False  # before its end, as it could not be passed on
    stdout_is_held: bool = False  # None of it was shown, and its spool has it.
    stdout_shown: int = 0  # bytes
    stdin_read: int = 0  # bytes, with `spools_stdin`: the most that any command has read
    stdin_digest: str = ""  # of those, with `digests_stdin`
    announced: Sequence[bytes] = ()  # the secrets that its output named
    overheard: Sequence[bytes] = ()  # those that calls inside it found in their commands' output
    usage: tuple[int, int] | None = None  # as an Outcome has it
    span: tuple[float, float] | None = None  # its start and end, by the monotonic clock
    # By descriptor: all that passed through it, and the pipes that leftovers can still write to.
    spools: Mapping[int, Spool] = {}
    open_pipes: Mapping[int, IO[bytes]] = {}

    @property
    def secrets(self) -> list[bytes]:
        """Besides those of its variables and arguments."""
        return [*self.announced, *self.overheard]

    @property
    def status(self) -> int:
        """As a shell would give it."""
        if self.cause in (TIMEOUT, IDLE):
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

    @property
    def why_not_started(self) -> str:
        return self.stderr.decode(errors="surrogateescape").strip()

    @property
    def why_final(self) -> str | None:
        """For a caller that waits. A worker tries again, as a program may yet be installed."""
        return "it could not be started" if self.cause == NOT_STARTED else None

    def outcome(self) -> Outcome:
        if self.cause in (SHORTAGE, RECALLED):
            return Outcome(outcomes.UNSTARTED, stderr=self.stderr)
        fault = self.fault
        kind: outcomes.OutcomeKind = outcomes.FAILED if fault else outcomes.SUCCEEDED
        # A command that was told to stop has not done its work, whatever status it leaves with.
        if self.cause == STOPPED:
            kind, fault = outcomes.INTERRUPTED, None
        reason = "it was killed, as its lease could not be renewed"
        why = reason if self.cause == LEASE_LOST else None
        outcome = Outcome(
            kind,
            fault,
            self.stdout,
            self.stderr,
            reason=why,
            offsets=self.offsets,
            usage=self.usage,
        )
        return noting_leftovers(outcome) if self.had_leftovers else outcome


def noting_leftovers(outcome: Outcome) -> Outcome:
    note = f"reliq: {LEFTOVERS_KILLED}\n".encode()
    if not outcome.fault:
        return outcome._replace(stderr=outcome.stderr + note)
    # A failure's last line is taken for its cause, so that must stay the command's.
    offsets = outcome.offsets[0], outcome.offsets[1] - len(note)
    return outcome._replace(stderr=note + outcome.stderr, offsets=offsets)


def recalled() -> Exit:
    return Exit(_TRY_AGAIN, RECALLED)


def own_argv(*words: str) -> list[str]:
    """-P keeps the working folder's modules from shadowing reliq's."""
    return [sys.executable, "-P", "-m", *words]


def not_started(error: Exception, subject: str, cause: str | None = None) -> Exit:
    """`cause` is for a caller that knows better than the error."""
    kind: Cause
    if resource := lacking(error):
        code, kind, cause = _TRY_AGAIN, SHORTAGE, f"the host is short of {resource}"
    else:
        code, kind = 127 if isinstance(error, FileNotFoundError) else 126, NOT_STARTED
        cause = cause or getattr(error, "strerror", None) or str(error)
    message = f"can't start {subject}: {cause}\n"
    return Exit(code, kind, stderr=message.encode(errors="surrogateescape"))
