"""The latest success or failure of every job, without the cost of their totals."""

from reliq_store.features.history import runs
from reliq_store.features.history.runs import Run
from reliq_store.storage.unit_of_work import Snapshot

_LATEST = f"""
    SELECT job, {runs.COLUMNS} FROM reliq_jobs CROSS JOIN reliq_runs WHERE job = name AND number = (
        SELECT number FROM reliq_runs WHERE job = name AND outcome IN ('succeeded', 'failed')
        ORDER BY number DESC LIMIT 1)"""


def by_job(view: Snapshot) -> dict[str, Run]:
    return {job: Run._make(run) for job, *run in view.sql.rows(_LATEST)}
