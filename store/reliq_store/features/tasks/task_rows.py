"""Tasks and their runs, as they are read."""

from collections.abc import Sequence
from typing import Final, Literal

from reliq_store.model.errors import NotFound
from reliq_store.model.rows import HOLDER_EXPIRY
from reliq_store.model.text import quoted
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

RunOutcome = Literal["running", "succeeded", "failed", "interrupted", "marked", "reset"]

RUNNING: Final = "running"
SUCCEEDED: Final = "succeeded"
FAILED: Final = "failed"
INTERRUPTED: Final = "interrupted"
MARKED: Final = "marked"
RESET: Final = "reset"


class Task(NamedTuple):
    """One row of `reliq_tasks`."""

    id: str
    version: str | None = None  # the last that succeeded
    command: str | None = None  # JSON: the one that succeeded
    runs: int = 0
    holder: int | None = None  # whose run is the last
    message_id: int | None = None  # of its latest registration for a worker
    lease_until: int | None = None  # its holder's, unless that is gone

    def is_held(self, now: int) -> bool:
        return self.lease_until is not None and self.lease_until > now


class Run(NamedTuple):
    """One row of `reliq_task_runs`, less its task."""

    run: int
    version: str | None
    command: str | None
    actor: str
    started_at: int
    finished_at: int | None
    outcome: RunOutcome
    fault: str | None = None
    message_id: int | None = None  # which holds its output, if it ran in the background


def select(view: Snapshot, condition: str, parameters: Sequence[object] = ()) -> list[Task]:
    query = (
        f"SELECT {', '.join(Task._fields[:-1])}, {HOLDER_EXPIRY} FROM reliq_tasks WHERE {condition}"
    )
    return [Task(*row) for row in view.sql.rows(query, parameters)]


def require(view: Snapshot, task_id: str) -> Task:
    found = select(view, "id = ?", (task_id,))
    if not found:
        raise NotFound(
            f"there is no task {quoted(task_id)}", remedy="reliq task list shows what there is"
        )
    return found[0]


def runs_from(view: Snapshot, task_id: str, first: int) -> list[Run]:
    query = f"SELECT {', '.join(Run._fields)} FROM reliq_task_runs WHERE task = ? AND run >= ?"
    return [Run(*row) for row in view.sql.rows(f"{query} ORDER BY run", (task_id, first))]
