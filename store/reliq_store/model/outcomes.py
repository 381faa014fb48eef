"""How an attempt ends, and the marks in output that was cut."""

from typing import Final, Literal

from reliq_store.tuples import NamedTuple

OutcomeKind = Literal[
    "succeeded",
    "acknowledged",
    "failed",
    "snoozed",
    "suspended",
    "interrupted",
    "unstarted",
    "rejected",
    "cancelled",
]

SUCCEEDED: Final = "succeeded"  # the handler did; the message may still wait for an ack
ACKNOWLEDGED: Final = "acknowledged"
FAILED: Final = "failed"
SNOOZED: Final = "snoozed"
SUSPENDED: Final = "suspended"  # in a sleep or an await
INTERRUPTED: Final = "interrupted"  # by its worker's shutdown
UNSTARTED: Final = "unstarted"  # claimed, and given back before any handler saw it
REJECTED: Final = "rejected"  # dead without a further attempt
WITHDRAWN: Final = "cancelled"


class Outcome(NamedTuple):
    """How an attempt, or a message's wait for one, ended."""

    kind: OutcomeKind
    fault: str | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    result: bytes | None = None  # for the reply, where it is not just `stdout`
    delay: float | None = None  # in place of the backoff
    floor: float = 0  # under any delay
    final: bool = False  # never retry
    reason: str | None = None
    offsets: tuple[int, int] = (0, 0)  # at which `stdout` and `stderr` begin in their whole streams
    is_masked: bool = False  # A secret was taken out of `stdout`.
    # Of a command and the children that it waited for: microseconds of CPU, and the peak in bytes.
    usage: tuple[int, int] | None = None
    surroundings: str | None = None  # of a job's command as it started: see `features.history`


CUT_MARK = b"[reliq: earlier output was cut]\n"
REST_CUT_MARK = b"\n[reliq: later output was not kept]\n"
RESPONSE_CUT_MARK = b"\n[reliq: the rest of the response was cut]\n"


SILENT_SUCCESS = Outcome(SUCCEEDED)
CALLER_KILLED = Outcome(WITHDRAWN, reason="its caller was killed, or stopped answering")
