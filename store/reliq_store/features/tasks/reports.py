"""The state and history of tasks, for `task show`, `task list` and `status`."""

from reliq_store.features.tasks.task_rows import INTERRUPTED, Run, Task, require, runs_from, select
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

_STATES = """(
    SELECT task.id, CASE
        WHEN held.expires_at > ? THEN 'running'
        WHEN message.id IS NOT NULL THEN 'pending'
        WHEN task.holder IS NOT NULL THEN 'interrupted'
        WHEN outcome IN ('succeeded', 'marked') THEN 'done'
        ELSE coalesce(nullif(outcome, 'reset'), 'new') END AS state
    FROM reliq_tasks AS task
    LEFT JOIN reliq_messages AS message
        ON message.id = task.message_id AND message.finished_at IS NULL
    LEFT JOIN reliq_holders AS held ON held.token = task.holder
    LEFT JOIN reliq_task_runs AS latest ON latest.task = task.id AND latest.run = task.runs
) AS states"""


class Report(NamedTuple):
    task: Task
    state: str  # running, pending, done, failed, interrupted or new
    history: list[Run]


def report(view: Snapshot, task_id: str) -> Report:
    state = view.sql.value(f"SELECT state FROM {_STATES} WHERE id = ?", (view.now, task_id))
    return _report(view, require(view, task_id), state, 1)


def report_all(view: Snapshot) -> list[Report]:
    """Each with its last run alone."""
    states = dict(view.sql.rows(f"SELECT id, state FROM {_STATES}", (view.now,)))
    return [_report(view, t, states[t.id], t.runs) for t in sorted(select(view, "TRUE"))]


def count_by_state(view: Snapshot) -> dict[str, int]:
    return dict(view.sql.rows(f"SELECT state, count(*) FROM {_STATES} GROUP BY 1", (view.now,)))


def _report(view: Snapshot, task: Task, state: str, first_run: int) -> Report:
    history = runs_from(view, task.id, first_run)
    if task.is_held(view.now):
        history[-1] = history[-1]._replace(finished_at=None)  # It may have lapsed, and come back.
    elif task.holder is not None:
        ended_at = task.lease_until or history[-1].finished_at
        history[-1] = history[-1]._replace(outcome=INTERRUPTED, fault="crash", finished_at=ended_at)
    return Report(task, state, history)
