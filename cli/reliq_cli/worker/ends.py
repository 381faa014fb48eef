"""The two ends of a worker. These do nothing, as others fill its queues and read its results."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from reliq_cli.handlers.pool import Commands, HandlerPool
from reliq_cli.worker.plan import Plan
from reliq_cli.worker.runner import Runner
from reliq_store.features.workers.tick import Tick
from reliq_store.queue.holders import Holder
from reliq_store.queue.leases import Ending
from reliq_store.storage.database import Commit
from reliq_store.storage.unit_of_work import UnitOfWork

# The worker's own way to commit. If it raises, the worker backs off and calls again.
Committer = Callable[[Callable[[UnitOfWork], Any]], Commit[Any]]


class Readable(Protocol):
    def fileno(self) -> int: ...

    def clear(self) -> bool: ...


class Source:
    """Where a worker's messages come from, and how they are started."""

    holder: Holder | None = None  # of the call that owns them
    commands: Commands | None = None
    wakeup: Readable | None = None  # which makes a tick due

    def open(self, pool: HandlerPool, plan: Plan) -> Runner:
        """The guardian has been forked by now, so threads may start."""
        return Runner(pool, plan.handler)

    def supply(self, commit: Committer) -> None:
        """Before each tick."""

    def is_spent(self, commit: Committer) -> bool:
        """Asked when nothing in the worker's queues is unfinished."""
        return True


class Sink:
    """Where the ends of its attempts go."""

    def allows_claims(self, endings: Sequence[Ending]) -> bool:
        """In the tick that is about to record these."""
        return True

    def record(self, change: UnitOfWork, tick: Tick) -> None:
        """Within the tick's commit, which may be undone and tried again."""

    def take(self, tick: Tick) -> None:
        """Once the tick is on disk."""
