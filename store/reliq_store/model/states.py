"""The states of a message, and the one table of legal moves between them."""

READY = "ready"
SCHEDULED = "scheduled"
RUNNING = "running"
WAITING = "waiting"
STAGED = "staged"
HELD = "held"
DONE = "done"
DEAD = "dead"
CANCELLED = "cancelled"

QUEUED = (READY, SCHEDULED)
FINISHED = (DONE, DEAD, CANCELLED)
IN_PROGRESS = (RUNNING, HELD)
IN_TRANSACTION = (STAGED, HELD)
STATES = (*QUEUED, RUNNING, WAITING, *IN_TRANSACTION, *FINISHED)

# event: (the states it leaves, the states it reaches). A message is born by `enqueue` or `stage`.
TRANSITIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "publish": ((STAGED,), QUEUED),
    "due": ((SCHEDULED,), (READY,)),
    "defer": ((READY,), (SCHEDULED,)),
    "claim": ((READY,), IN_PROGRESS),
    "release": ((RUNNING,), (READY,)),
    "snooze": ((RUNNING, WAITING), QUEUED),
    "succeed": ((RUNNING,), (DONE, WAITING)),
    "ack": ((*QUEUED, *IN_PROGRESS, WAITING, DEAD), (DONE,)),
    "fail": ((*IN_PROGRESS, WAITING), (*QUEUED, DEAD)),
    "decide": ((SCHEDULED,), (*QUEUED, DEAD)),
    "reject": ((*QUEUED, WAITING), (DEAD,)),
    "cancel": ((*QUEUED, RUNNING, WAITING, STAGED, DEAD), (CANCELLED,)),
    "replay": ((SCHEDULED, WAITING, *FINISHED), (READY,)),
}


def check_transition(event: str, before: str, after: str) -> None:
    sources, targets = TRANSITIONS[event]
    if before not in sources or after not in targets:
        raise AssertionError(f"{event} can't take a message from {before} to {after}")
