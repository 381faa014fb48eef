"""The states of a message, and the one table of legal moves between them."""

from typing import Final, Literal, get_args

from reliq_store.tuples import NamedTuple

State = Literal[
    "ready", "scheduled", "running", "waiting", "staged", "held", "done", "dead", "cancelled"
]
Transition = Literal[
    "publish",
    "due",
    "defer",
    "claim",
    "release",
    "snooze",
    "suspend",
    "succeed",
    "ack",
    "fail",
    "decide",
    "reject",
    "cancel",
    "replay",
]
# How a message that was waited for came to something other than done.
Failure = Literal["dead", "cancelled", "rolled back", "discarded", "unknown"]
# What a change to a message may leave for later commits: see `queue.chores`.
Chore = Literal["children", "undos", "steps"]
# All that the log records.
Event = (
    Transition
    | Literal[
        "enqueue",
        "stage",
        "drop",
        "move",
        "transform",
        "remove",
        "configure",
        "pause",
        "resume",
        "prune",
        "breaker-open",
        "breaker-close",
        "begin",
        "doom",
        "commit",
        "rollback",
        "close",
        "task",
        "step",
        "undo",
        "ask",
        "answer",
        "lock",
        "upgrade",
        "skip",
        "unschedule",
    ]
)
EVENTS = sorted(name for names in get_args(Event) for name in get_args(names))

READY: Final = "ready"
SCHEDULED: Final = "scheduled"
RUNNING: Final = "running"
WAITING: Final = "waiting"
STAGED: Final = "staged"
HELD: Final = "held"
DONE: Final = "done"
DEAD: Final = "dead"
CANCELLED: Final = "cancelled"

QUEUED: tuple[State, ...] = (READY, SCHEDULED)
FINISHED: tuple[State, ...] = (DONE, DEAD, CANCELLED)
IN_PROGRESS: tuple[State, ...] = (RUNNING, HELD)
IN_TRANSACTION: tuple[State, ...] = (STAGED, HELD)
STATES: tuple[State, ...] = (*QUEUED, RUNNING, WAITING, *IN_TRANSACTION, *FINISHED)

# The `reason` of a scheduled message that has rows in `reliq_waits` to release it.
WAITS_FOR_PARENTS = "it waits for other messages"
SUSPENDED = "its script is suspended"
# That of one with a ticket in `reliq_locks`.
WAITS_FOR_LOCK = "it waits for its lock"
DEPENDENCY_FAULT = "dependency"
# The faults of a message that never got its lock, and how its caller exits.
LOCK_TIMEOUT, DEADLOCK, OUT_OF_ORDER = "lock:timeout", "lock:deadlock", "lock:out-of-order"
LOCK_FAULTS: dict[str | None, int] = {LOCK_TIMEOUT: 75, DEADLOCK: 4, OUT_OF_ORDER: 4}

# event: (the states it leaves, the states it reaches). A message is born by `enqueue` or `stage`.
TRANSITIONS: dict[Transition, tuple[tuple[State, ...], tuple[State, ...]]] = {
    "publish": ((STAGED,), QUEUED),
    "due": ((SCHEDULED,), QUEUED),
    "defer": ((READY,), (SCHEDULED,)),
    "claim": ((READY,), IN_PROGRESS),
    "release": ((RUNNING,), (READY,)),
    "snooze": ((RUNNING, WAITING), QUEUED),
    "suspend": ((RUNNING,), (SCHEDULED,)),
    "succeed": ((RUNNING,), (DONE, WAITING)),
    "ack": ((*QUEUED, *IN_PROGRESS, WAITING, DEAD), (DONE,)),
    "fail": ((*IN_PROGRESS, WAITING), (*QUEUED, DEAD)),
    "decide": ((SCHEDULED,), (*QUEUED, DEAD)),
    "reject": ((*QUEUED, WAITING), (DEAD,)),
    "cancel": ((*QUEUED, RUNNING, WAITING, STAGED, DEAD, DONE), (CANCELLED,)),
    "replay": ((SCHEDULED, WAITING, *FINISHED), QUEUED),
}


class Replay(NamedTuple):
    """How messages are to run again."""

    force: bool = False
    fresh: bool = False  # without their steps
    from_step: str | None = None
    out_of_order: bool = False  # though other work has started under their lock since


def check_transition(event: Transition, before: State, after: State) -> None:
    sources, targets = TRANSITIONS[event]
    if before not in sources or after not in targets:
        raise AssertionError(f"{event} can't take a message from {before} to {after}")
