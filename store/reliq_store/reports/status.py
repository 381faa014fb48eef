"""The store at a glance. Counts come from the partial indexes, never from a scan of the table."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from reliq_store import lazy
from reliq_store.features.calls import callers
from reliq_store.features.outbox import outbox
from reliq_store.features.tasks import reports as task_reports
from reliq_store.features.transactions import tx_rows
from reliq_store.features.workers import workers
from reliq_store.model import limits
from reliq_store.model.dates import optional_datetime, to_datetime
from reliq_store.model.rows import CALLER_ROUTE, HOLDER_EXPIRY, NOTICES
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DONE,
    FINISHED,
    IN_TRANSACTION,
    READY,
    RUNNING,
    SCHEDULED,
    STATES,
    WAITING,
    State,
)
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.policy.hiding import Hiding
from reliq_store.policy.retry import matches_any
from reliq_store.queue import breakers, queues
from reliq_store.reports import schedules, steps
from reliq_store.reports.status_records import (
    LabelStatus,
    QueueStatus,
    RunningStatus,
    ScriptStatus,
    Status,
    TransactionStatus,
    WorkerStatus,
)
from reliq_store.storage.unit_of_work import Queue, Snapshot

with lazy.imports():
    from reliq_store.reports import faults, latest_runs, waiting

MOST_RUNNING = 10

# One pass over one index for each state: its count, and when its earliest work is or was due.
_FROM_QUEUE = "FROM reliq_messages WHERE queue = ?"
_INDEXED = (
    (READY, "state = 'ready' AND blocked = 0", "min(due_at)"),
    (READY, "state = 'ready' AND blocked = 1", "NULL"),
    *((state, f"state = '{state}'", "min(due_at)") for state in (SCHEDULED, WAITING)),
    *((state, f"state = '{state}'", "NULL") for state in (*IN_TRANSACTION, DONE, CANCELLED)),
)
TALLIES = tuple(
    f"SELECT '{state}', count(*), {due} {_FROM_QUEUE} AND {term}" for state, term, due in _INDEXED
)
# Grouping costs half as much again for each message, and saves a statement for each queue.
_FEW_QUEUES = 50
_FROM_QUEUES = "FROM reliq_messages WHERE queue = ANY(?)"
GROUPED_TALLIES = tuple(
    f"SELECT queue, '{state}', count(*), {due} {_FROM_QUEUES} AND {term} GROUP BY queue"
    for state, term, due in _INDEXED
)
DEATHS = f"SELECT queue, fault, count(*) {_FROM_QUEUES} AND state = 'dead' GROUP BY queue, fault"
_TX_END = f"coalesce(expires_at, {HOLDER_EXPIRY})"
_LEASE_END = f"coalesce(due_at, {HOLDER_EXPIRY})"
_FROM_LEASES = "FROM reliq_messages WHERE state = 'running'"
_IN_USE = """SELECT (SELECT 1 FROM reliq_steps WHERE state <> 'done' LIMIT 1),
                    (SELECT 1 FROM reliq_locks LIMIT 1), (SELECT 1 FROM reliq_jobs LIMIT 1)"""
_OVERDUE_ELSEWHERE = f"""
    SELECT queue, min(expires_at) FROM (
        SELECT queue, expires_at FROM reliq_messages
        WHERE expires_at IS NOT NULL AND state <> 'running' AND state <> 'held' AND expires_at <= ?
        ORDER BY expires_at LIMIT {limits.BATCH}
    ) AS expired GROUP BY queue
    UNION ALL
    SELECT queue, min({_TX_END}) FROM reliq_transactions CROSS JOIN reliq_operations
    WHERE finished_at IS NULL AND {_TX_END} <= ? AND tx_id = id
        AND kind IN ('receive', 'on-rollback') GROUP BY queue"""


def look(view: Snapshot, patterns: Sequence[str] = (), most_faults: int = 5) -> Status:
    """With `patterns`, only the queues that match one."""
    chosen = [
        queue for queue in queues.listed(view) if not patterns or matches_any(queue.name, patterns)
    ]
    alive = workers.alive(view)
    names = [queue.name for queue in chosen]
    tallies = {name: _Tally() for name in names}
    for name, state, count, due_at in _indexed_counts(view, names):
        tallies[name].add(state, count, due_at)
    for name, count, due_at in _leases(view):
        if name in tallies:
            tallies[name].add(RUNNING, count, due_at)
    for name, due_at in view.sql.rows(_OVERDUE_ELSEWHERE, (view.now, view.now)):
        if name in tallies:
            tallies[name].due.append(due_at)
    outbox_rows = 0
    for name, unsent in outbox.waiting(view).items():
        outbox_rows += unsent.rows if not patterns or matches_any(name, patterns) else 0
        if name in tallies:
            tallies[name].due.append(unsent.since)
    deaths = Counter[tuple[str, str]]()
    for name, fault, count in sorted(view.sql.rows(DEATHS, (names,))):
        tallies[name].add(DEAD, count, None)
        deaths[name, fault] = count
    scheduled = {name: tally.counts[SCHEDULED] for name, tally in tallies.items()}
    has_faults = bool(deaths) or any(scheduled.values())
    calls = defaultdict[str, list[callers.Caller]](list)
    for caller in callers.select(view, "TRUE"):
        calls[caller.queue].append(caller)
    open_transactions = tx_rows.select(view, "finished_at IS NULL ORDER BY expires_at")
    ((has_steps, has_locks, has_jobs),) = view.sql.rows(_IN_USE)
    return Status(
        store=view.sql.name,
        exists=view.sql.exists,
        at=to_datetime(view.now),
        totals={state: sum(tally.counts[state] for tally in tallies.values()) for state in STATES},
        queues=[_queue_status(view, q, tallies[q.name], alive, calls[q.name]) for q in chosen],
        faults=faults.commonest(view, deaths, scheduled, most_faults) if has_faults else [],
        running=_longest_running(view, names),
        workers=list(map(_worker, alive)),
        transactions=list(map(_transaction, open_transactions)),
        schedules=[s for s in schedules.matching(view) if not patterns or s.queue in tallies],
        failing_labels=_failing_labels(view) if has_jobs and not patterns else [],
        tasks=task_reports.count_by_state(view),
        outbox=outbox_rows,
        scripts=list(map(_script, steps.under_way(view, names, most_faults))),
        questions=waiting.questions(view, tallies) if has_steps else [],
        locks=waiting.locks(view) if has_locks else [],
    )


class _Tally:
    def __init__(self) -> None:
        self.counts = dict.fromkeys(STATES, 0)
        self.due: list[int] = []

    def add(self, state: State, count: int, due_at: int | None) -> None:
        self.counts[state] += count
        if due_at is not None:
            self.due.append(due_at)


def _indexed_counts(view: Snapshot, names: list[str]) -> list[tuple[str, State, int, int | None]]:
    if len(names) > _FEW_QUEUES:
        return [row for query in GROUPED_TALLIES for row in view.sql.rows(query, (names,))]
    query = " UNION ALL ".join(TALLIES)
    return [
        (name, state, count, due_at)
        for name in names
        for state, count, due_at in view.sql.rows(query, [name] * len(TALLIES))
    ]


def _leases(view: Snapshot) -> list[tuple[str, int, int | None]]:
    """How many messages each queue has running, and when the first lease ends.

    No index has them by queue, so grouping means a sort. The busiest queue is left out of that,
    and counted by subtraction.
    """
    query = f"SELECT queue, {_LEASE_END} {_FROM_LEASES} ORDER BY due_at LIMIT {limits.BATCH}"
    if not (first := view.sql.rows(query)):
        return []
    ((busiest, _),) = Counter(queue for queue, _ in first).most_common(1)
    query = f"SELECT queue, count(*), min({_LEASE_END}) {_FROM_LEASES} AND queue <> ? GROUP BY 1"
    others = view.sql.rows(query, (busiest,))
    count = view.sql.value(f"SELECT count(*) {_FROM_LEASES}") - sum(n for _, n, _ in others)
    ends = [at for queue, at in first if queue == busiest and at is not None]
    return [(busiest, count, min(ends, default=None)), *others]


def _queue_status(
    view: Snapshot,
    queue: Queue,
    tally: _Tally,
    alive: list[workers.WorkerRow],
    calls: list[callers.Caller],
) -> QueueStatus:
    policy, now = view.queue_policy(queue.name), view.now
    oldest = min((at for at in tally.due if at <= now), default=None)
    uptime = policy.next_uptime(now)
    is_workable = bool(policy.handler or queue.has_commands)
    unfinished = sum(count for state, count in tally.counts.items() if state not in FINISHED)
    paused_until = queues.paused_until(queue, now)
    serving = sum(
        queue.name in (NOTICES, *w.queues) or (is_workable and not w.queues) for w in alive
    )
    has_runner = serving or is_left_to_callers(queue, unfinished, len(calls))
    return QueueStatus(
        name=queue.name,
        **{str(state): count for state, count in tally.counts.items()},
        overdue=None if oldest is None else (now - oldest) / SECOND,
        paused=paused_until is not None,
        paused_until=optional_datetime(None if paused_until == END_OF_TIME else paused_until),
        downtime_until=to_datetime(uptime) if uptime > now else None,
        open_breakers=sorted(
            Hiding().handler(spec) for spec in breakers.open_in(view, queue.name, policy)
        ),
        workers=serving,
        unattended=is_workable and not has_runner and uptime <= now,
        abandoned=unfinished > 0
        and any(not c.is_ending and not callers.is_live(c, now) for c in calls),
    )


def is_left_to_callers(queue: Queue, unfinished: int, calls: int) -> bool:
    """Whether all its unfinished messages are run by a `retry` or `map`."""
    return queue.owner in queues.CALLERS or 0 < unfinished <= calls


def count_unowned_dead(view: Snapshot, queues: list[str]) -> int:
    """Less those of schedules, which have a state of their own, and those that a caller saw."""
    query = f"""SELECT count(*) {_FROM_QUEUES} AND state = 'dead' AND route <> ?
                AND (schedule IS NULL OR is_reply = 1)"""
    return int(view.sql.value(query, (queues, CALLER_ROUTE)))


def _longest_running(view: Snapshot, names: list[str]) -> list[RunningStatus]:
    rows = view.sql.rows(
        """SELECT started_at, id, queue, attempts, actor FROM reliq_messages
            WHERE state = 'running' AND queue || '' = ANY(?) ORDER BY due_at LIMIT ?""",
        (names, limits.BATCH),
    )
    return [
        RunningStatus(id=n, queue=queue, attempts=attempts, actor=actor, started_at=to_datetime(at))
        for at, n, queue, attempts, actor in sorted(rows)[:MOST_RUNNING]
    ]


def _failing_labels(view: Snapshot) -> list[LabelStatus]:
    latest = sorted(latest_runs.by_job(view).items(), key=lambda each: -each[1].at)
    return [
        LabelStatus(name=name, failed_at=to_datetime(run.at), error=run.error)
        for name, run in latest
        if run.outcome == "failed" and run.scheduled_at is None
    ]


def _worker(row: workers.WorkerRow) -> WorkerStatus:
    return WorkerStatus(
        actor=row.actor,
        host=row.host,
        pid=row.pid,
        queues=row.queues,
        slots=row.slots,
        started_at=to_datetime(row.started_at),
    )


def _transaction(tx: tx_rows.TransactionRow) -> TransactionStatus:
    return TransactionStatus(
        id=tx.name,
        state=tx.state,
        session=tx.session,
        actor=tx.actor,
        created_at=to_datetime(tx.created_at),
        expires_at=optional_datetime(tx.expires_at),
    )


def _script(at: steps.Position) -> ScriptStatus:
    return ScriptStatus(
        id=at.id,
        queue=at.queue,
        state=at.state,
        step=at.step,
        step_state=at.step_state,
        wake_at=optional_datetime(at.wake_at),
        answer_with=at.answer,
    )
