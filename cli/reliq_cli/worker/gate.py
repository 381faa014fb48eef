"""What keeps a worker that ends by itself from exiting 0 over work that is not done."""

from collections.abc import Callable
from itertools import chain
from operator import itemgetter

from reliq_cli.output.changes import close_match
from reliq_cli.worker.ends import Sink
from reliq_store.features.workers import backlog
from reliq_store.features.workers.scope import Scope
from reliq_store.features.workers.tick import Tick
from reliq_store.model.errors import NotFound, ReliqError, Unavailable
from reliq_store.model.rows import CALLER_ROUTE, NOTICES
from reliq_store.model.selectors import Moment
from reliq_store.model.states import DEAD
from reliq_store.model.text import plural, quoted
from reliq_store.queue import losses
from reliq_store.queue.claim import routes
from reliq_store.queue.queues import CLAIMABLE, paused_until, with_messages
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, batches
from reliq_store.tuples import NamedTuple


class Deaths(Sink):
    """Those that a worker has seen, which count even if they are then cancelled or pruned."""

    def __init__(self) -> None:
        self.ids: list[int] = []

    def take(self, tick: Tick) -> None:
        ended = chain(map(itemgetter(0), tick.reported), tick.decided)
        dead = (message for message in ended if message.state == DEAD)
        self.ids += [m.id for m in dead if m.queue != NOTICES and m.route != CALLER_ROUTE]


class Gate(NamedTuple):
    database: Database
    scope: Scope
    reliq: str  # how a command for this store begins
    warn: Callable[[str], None] | None  # Given that, some failures are only warnings.

    def _fail_or_warn(self, error: ReliqError) -> None:
        if self.warn is None:
            raise error
        self.warn(str(error))

    def check_names(self) -> None:
        known = [queue.name for queue in self.database.read(Snapshot.all_queues)]
        for name in sorted(set(self.scope.queues).difference(known)):
            remedy = close_match(name, known) or "check its name and the store, or add --no-strict"
            self._fail_or_warn(NotFound(f"there is no queue {quoted(name)}", remedy=remedy))

    def paused(self) -> list[str]:
        """The queues that it would wait for in silence."""
        return self.database.read(_paused_with_work, self.scope)

    def check_skipped(self, *, only_due: bool) -> None:
        skipped = self.database.read(backlog.out_of_reach, self.scope)
        if skipped and only_due:
            due = self.database.read(lambda view: set(with_messages(view, CLAIMABLE)))
            skipped = {queue: missing for queue, missing in skipped.items() if queue in due}
        for queue, missing in skipped.items():
            raise Unavailable(
                f"queue {queue} is unfinished, as this worker lacks {', '.join(missing)}",
                remedy="set any variable, or upgrade reliq, and run again",
            )

    def check_served(self, log_position: int) -> None:
        """Once any work has started, a queue that it wasn't given may be another's to serve."""
        left = self.database.read(backlog.without_handler, self.scope)
        has_started = self.database.read(_has_work_started, log_position)
        if not (left or has_started):
            left = self.database.read(_out_of_its_hands, self.scope)
        for queue in left:
            raise Unavailable(
                f"queue {queue} has ready messages that this worker can't run",
                remedy="give the queue a handler, or run a worker on the host of their commands",
            )

    def check_deaths(self, log_position: int, seen: Deaths, since: Moment | None) -> None:
        """Of the older ones, `since` leaves out those before it."""
        remedy = f"see {self.reliq} status"
        deaths = self.database.read(backlog.count_deaths, self.scope, log_position)
        if deaths := deaths + self.database.read(_count_dismissed, seen.ids):
            raise ReliqError(f"{plural(deaths, 'message')} died", remedy=remedy)
        if dead := self.database.read(_count_dead, self.scope, since):
            remain = "remains" if dead == 1 else "remain"
            cause = f"{plural(dead, 'dead message')} from before {remain}"
            self._fail_or_warn(ReliqError(cause, remedy=remedy))


def _count_dismissed(view: Snapshot, ids: list[int]) -> int:
    cancelled = (
        "SELECT count(*) FROM reliq_messages WHERE id = ANY(?) AND state || '' = 'cancelled'"
    )
    return sum(
        len(losses.among(view, batch)) + view.sql.value(cancelled, (batch,))
        for batch in batches(sorted(set(ids)))
    )


def _paused_with_work(view: Snapshot, scope: Scope) -> list[str]:
    due = with_messages(view, CLAIMABLE)
    return [n for n in due if scope.serves(view, n) and paused_until(view.queue(n), view.now)]


def _has_work_started(view: Snapshot, log_position: int) -> bool:
    query = "SELECT 1 FROM reliq_journal WHERE id > ? AND event = 'claim' LIMIT 1"
    return bool(view.sql.value(query, (log_position,)))


def _out_of_its_hands(view: Snapshot, scope: Scope) -> list[str]:
    """Replies are no work for a worker, and `retry` and `map` run their own."""
    query = f"""SELECT route FROM reliq_messages WHERE {CLAIMABLE} AND queue = ? AND route <> ?
                AND is_reply = 0 LIMIT 1"""
    return [
        name
        for name in scope.queues or list(with_messages(view, CLAIMABLE))
        for (route,) in view.sql.rows(query, (name, CALLER_ROUTE))
        if route not in routes(view, name, scope.claimant())
    ]


def _count_dead(view: Snapshot, scope: Scope, since: Moment | None) -> int:
    """Those of `retry` and `map` were never a worker's to run."""
    names = scope.queues or [q.name for q in view.all_queues() if scope.serves(view, q.name)]
    query = """SELECT count(*) FROM reliq_messages
               WHERE state = 'dead' AND queue = ANY(?) AND route <> ? AND finished_at >= ?"""
    earliest = since.resolve(view.now) if since else 0
    return int(view.sql.value(query, (list(names), CALLER_ROUTE, earliest)))
