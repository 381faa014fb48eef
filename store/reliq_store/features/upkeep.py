"""What each feature adds to an export and to `doctor`. Only those commands load this table."""

from collections.abc import Iterator

from reliq_store import lazy
from reliq_store.features.alerts import checks as alert_checks
from reliq_store.features.calls import checks as call_checks
from reliq_store.features.history import checks as history_checks
from reliq_store.features.locks import checks as lock_checks
from reliq_store.features.outbox import checks as outbox_checks
from reliq_store.features.schedules import checks as schedule_checks
from reliq_store.features.steps import checks as step_checks
from reliq_store.features.tasks import checks as task_checks
from reliq_store.features.transactions import checks as transaction_checks
from reliq_store.features.variables import checks as variable_checks
from reliq_store.features.waits import checks as wait_checks
from reliq_store.features.workers import workers
from reliq_store.model.findings import Finding
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_store.features.alerts import records as alert_records
    from reliq_store.features.calls import records as call_records
    from reliq_store.features.history import records as history_records
    from reliq_store.features.locks import records as lock_records
    from reliq_store.features.outbox import records as outbox_records
    from reliq_store.features.schedules import records as schedule_records
    from reliq_store.features.steps import records as step_records
    from reliq_store.features.tasks import records as task_records
    from reliq_store.features.transactions import records as transaction_records
    from reliq_store.features.variables import records as variable_records
    from reliq_store.features.waits import records as wait_records
    from reliq_store.storage import records

# Damage: for each rule, a query for the ids or names that break it.
INVARIANTS = {
    **call_checks.INVARIANTS,
    **history_checks.INVARIANTS,
    **lock_checks.INVARIANTS,
    **step_checks.INVARIANTS,
    **task_checks.INVARIANTS,
    **transaction_checks.INVARIANTS,
    **variable_checks.INVARIANTS,
    **wait_checks.INVARIANTS,
}


def kinds() -> "tuple[records.Kind, ...]":
    return (
        *alert_records.KINDS,
        *call_records.KINDS,
        *history_records.KINDS,
        *lock_records.KINDS,
        *outbox_records.KINDS,
        *schedule_records.KINDS,
        *step_records.KINDS,
        *task_records.KINDS,
        *transaction_records.KINDS,
        *variable_records.KINDS,
        *wait_records.KINDS,
    )


def findings(view: Snapshot, reliq: str) -> Iterator[Finding]:
    """Of work that can't go ahead. `reliq` is how a command for this store begins."""
    yield from transaction_checks.check(view, reliq)
    yield from call_checks.check(view, reliq)
    yield from lock_checks.check(view, reliq)
    yield from schedule_checks.check(view, reliq, has_worker=bool(workers.alive(view)))
    yield from alert_checks.check(view, reliq)
    yield from variable_checks.check(view, reliq)
    yield from outbox_checks.check(view, reliq)
