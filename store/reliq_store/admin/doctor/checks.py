"""Health checks: first for damage, then for work that can't go ahead."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

from reliq_store.admin.doctor import handler_checks, invariants, postgres_checks, sqlite_checks
from reliq_store.features import upkeep
from reliq_store.features.calls import callers
from reliq_store.features.workers import workers
from reliq_store.model.errors import StoreFailure
from reliq_store.model.findings import DAMAGE, OK, RESTORE, WARNING, Finding, as_argument, restarter
from reliq_store.model.rows import ANY_HOST_ROUTE, CALLER_ROUTE, DATA_ROUTE
from reliq_store.model.states import DEAD, FINISHED, STATES
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import relative, roughly
from reliq_store.opening import database_on, open_database
from reliq_store.queue import breakers
from reliq_store.reports import status
from reliq_store.reports.status_records import QueueStatus
from reliq_store.storage.database import Database
from reliq_store.storage.location import is_postgres, locate
from reliq_store.storage.sqlite.backend import SqliteBackend
from reliq_store.storage.unit_of_work import Snapshot

_ONLY_SQLITE = ("reliq_unlogged", "reliq_keep_last_id")


def examine(location: str | None, reliq: str = "reliq") -> list[Finding]:
    """Changes nothing. A store that is missing, or can't be opened, counts as damaged.

    `reliq` is how a command for this store begins.
    """
    try:
        location = locate(location)
        if not is_postgres(location) and sqlite_checks.needs_writable_folder(location):
            return _examine_in_read_only_folder(location, reliq)
        with open_database(location, create=False) as database:
            return _examine(database, reliq)
    except StoreFailure as failure:
        remedy = RESTORE if "doctor" in (failure.remedy or "") else failure.remedy
        return [Finding(DAMAGE, "store", failure.cause, remedy)]


def _examine_in_read_only_folder(path: str, reliq: str) -> list[Finding]:
    """There SQLite can read the file only without locks, which is sound while nobody writes."""
    modified_at = os.stat(path).st_mtime_ns
    if not sqlite_checks.log_size(path):
        with database_on(SqliteBackend.immutable(path), path) as database:
            findings = _examine(database, reliq)
        if os.stat(path).st_mtime_ns == modified_at:
            return findings
    summary = f"{path} was not checked, as its folder is read-only and the file is not at rest"
    remedy = "run doctor as its owner, or on a copy of the file and its -wal file"
    return [Finding(WARNING, "store", summary, remedy)]


def _examine(database: Database, reliq: str) -> list[Finding]:
    backend = database.backend
    if not (backend.exists and backend.format):
        remedy = "check --db and RELIQ_DB; the first write creates a store"
        return [Finding(DAMAGE, "store", f"there is none at {backend.name}", remedy)]
    findings = [Finding(OK, "store", backend.name)]
    if backend.is_outdated() and isinstance(backend, SqliteBackend):
        summary = f"it has format {backend.format}, and the first write will migrate it"
        findings.append(Finding(OK, "format", f"{summary}, after which no older release opens it"))
    if isinstance(backend, SqliteBackend):  # the file itself, and not any migrated copy
        findings += backend.read(lambda: list(sqlite_checks.integrity(backend)))
    else:
        findings += database.read(lambda view: list(postgres_checks.check(view.sql)))
    # Each step relies on what the ones before it have shown to be sound.
    steps: list[Callable[[Snapshot], Iterator[Finding]]] = [_schema, _invariants]
    steps += [partial(step, reliq=reliq) for step in (handler_checks.check, _work)]
    for step in steps:
        if all(finding.level != DAMAGE for finding in findings):
            findings += database.read(lambda view, step: list(step(view)), step)
    if isinstance(backend, SqliteBackend):
        findings += sqlite_checks.surroundings(backend.name, reliq)
    return findings


def _schema(view: Snapshot) -> Iterator[Finding]:
    with closing(SqliteBackend.stand_in("a new store")) as new:
        wanted = sorted(
            name for name in sqlite_checks.object_names(new) if "migrations" not in name
        )
    if isinstance(view.sql, SqliteBackend):
        present = sqlite_checks.object_names(view.sql)
    else:
        wanted = [*(name for name in wanted if name not in _ONLY_SQLITE), "reliq_journal_commits"]
        present = {n for n in wanted if view.sql.value("SELECT to_regclass(?) IS NOT NULL", (n,))}
    if missing := [name for name in wanted if name not in present]:
        remedy = "restore a backup; if no table is missing, export and import into a new store"
        yield Finding(DAMAGE, "schema", f"it lacks {', '.join(missing)}", remedy)
    else:
        yield Finding(OK, "schema", "every table, index and view is there")


def _invariants(view: Snapshot) -> Iterator[Finding]:
    breaches = invariants.breaches(view)
    for breach in breaches:
        yield Finding(DAMAGE, "invariants", str(breach), RESTORE)
    if not breaches:
        yield Finding(OK, "invariants", "messages, groups, keys, transactions and tasks agree")


def _work(view: Snapshot, reliq: str) -> Iterator[Finding]:
    seen = status.look(view, most_faults=0)
    troubles = [trouble for queue in seen.queues for trouble in _stalls(view, queue, reliq)]
    if dead := seen.totals[DEAD]:
        troubles.append(
            (plural(dead, "dead message"), f"{reliq} status shows why, and what to type")
        )
    findings = [Finding(WARNING, "work", summary, remedy) for summary, remedy in troubles]
    findings += upkeep.findings(view, reliq)
    if not any(finding.check == "work" for finding in findings):
        yield Finding(OK, "work", "nothing is dead, or due without a worker")
    yield from findings


def _stalls(view: Snapshot, queue: QueueStatus, reliq: str) -> Iterator[tuple[str, str]]:
    if queue.overdue is None or queue.downtime_until or view.queue_policy(queue.name).unknown:
        return
    remedy = f"{reliq} {restarter(queue.name, queue.paused, bool(queue.open_breakers))}"
    due = f"queue {quoted(queue.name)} has had work due for {roughly(queue.overdue)}"
    unfinished = sum(getattr(queue, state) for state in STATES if state not in FINISHED)
    calls = callers.select(view, "queue = ?", queue.name)
    if queue.paused:
        yield f"{due}, and is paused", remedy
    elif status.is_left_to_callers(view.queue(queue.name), unfinished, len(calls)):
        return
    elif probe_at := _next_probe(view, queue.name):
        name = as_argument(queue.name)
        yield (
            f"{due}, and its breaker is open",
            f"a worker probes the handler {relative(probe_at, view.now)}; "
            f"to call it sooner, {reliq} queue set --unset breaker {name}",
        )
    elif queue.unattended:
        yield f"{due}, and no worker", remedy
    elif not queue.workers:
        handle = f"{reliq} queue set --handler COMMAND {as_argument(queue.name)}"
        yield f"{due}, and no handler or worker", f"unless reliq receive takes it, {handle}"
    else:
        served = {
            DATA_ROUTE,
            ANY_HOST_ROUTE,
            CALLER_ROUTE,
            *(w.host for w in workers.alive(view) if w.serves(queue.name)),
        }
        query = """SELECT DISTINCT route FROM reliq_messages
                   WHERE queue = ? AND state = 'ready' AND blocked = 0 ORDER BY route"""
        for (host,) in view.sql.rows(query, (queue.name,)):
            if host not in served:
                yield f"{due}, and no worker on {host}", f"on {host}, {remedy}"


def _next_probe(view: Snapshot, queue: str) -> int | None:
    """When a handler may next be called, if open breakers keep all of them from it now."""
    policy = view.queue_policy(queue)
    opened = breakers.open_in(view, queue, policy)
    if not opened or any(handler.spec not in opened for handler in policy.handlers()):
        return None
    probe_at = min(breaker.open_until for breaker in opened.values())
    return probe_at if probe_at > view.now else None
