"""The state and history of tasks, for `task show`, `task list` and `status`."""

from typing import NamedTuple

from reliq_store.features.tasks.task_rows import (
    INTERRUPTED,
    MARKED,
    RESET,
    RUNNING,
    SUCCEEDED,
    Run,
    Task,
    require,
    runs_from,
    select,
)
from reliq_store.storage.unit_of_work import Snapshot


class Report(NamedTuple):
    task: Task
    state: str  # running, pending, done, failed, interrupted or new
    history: list[Run]


def report(view: Snapshot, task_id: str) -> Report:
    return _report(view, require(view, task_id), 1)


def report_all(view: Snapshot) -> list[Report]:
    """Each with its last run alone."""
    return [_report(view, task, task.runs) for task in sorted(select(view, "TRUE"))]


def count_by_state(view: Snapshot) -> dict[str, int]:
    """The states that `report_all` would give, from one query."""
    query = """
        SELECT held.expires_at > ?, message.id IS NOT NULL, task.holder IS NOT NULL, outcome,
            count(*)
        FROM reliq_tasks AS task
        LEFT JOIN reliq_messages AS message
            ON message.id = task.message_id AND message.finished_at IS NULL
        LEFT JOIN reliq_holders AS held ON held.token = task.holder
        LEFT JOIN reliq_task_runs AS latest ON latest.task = task.id AND latest.run = task.runs
        GROUP BY 1, 2, 3, 4"""
    counts: dict[str, int] = {}
    for is_held, is_pending, has_holder, outcome, count in view.sql.rows(query, (view.now,)):
        state = (
            RUNNING if is_held else _idle_state(is_pending, INTERRUPTED if has_holder else outcome)
        )
        counts[state] = counts.get(state, 0) + count
    return counts


def _idle_state(is_pending: bool, last_outcome: str | None) -> str:
    if is_pending:
        return "pending"
    outcome = last_outcome or RESET
    return {SUCCEEDED: "done", MARKED: "done", RESET: "new"}.get(outcome, outcome)


def _report(view: Snapshot, task: Task, first_run: int) -> Report:
    history = runs_from(view, task.id, first_run)
    if task.is_held(view.now):
        history[-1] = history[-1]._replace(finished_at=None)  # It may have lapsed, and come back.
        return Report(task, RUNNING, history)
    if task.holder is not None:
        history[-1] = history[-1]._replace(
            outcome=INTERRUPTED,
            fault="crash",
            finished_at=task.lease_until or history[-1].finished_at,
        )
    query = "SELECT 1 FROM reliq_messages WHERE id = ? AND finished_at IS NULL"
    is_pending = bool(task.message_id and view.sql.value(query, (task.message_id,)))
    return Report(task, _idle_state(is_pending, history[-1].outcome if history else None), history)
