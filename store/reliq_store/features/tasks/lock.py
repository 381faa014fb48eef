"""Taking a task's lock, which is a lease, and recording how the run ended."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from reliq_store import lazy
from reliq_store.features.tasks import task_rows, versions
from reliq_store.features.tasks.task_rows import FAILED, INTERRUPTED, RUNNING, SUCCEEDED, Run, Task
from reliq_store.features.tasks.versions import canonical, covers
from reliq_store.model.errors import Conflict, OutcomeUnknown, ReliqError, TaskFailed, Unavailable
from reliq_store.model.rows import new_token
from reliq_store.model.text import quoted
from reliq_store.model.times import SECOND, micros
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_store.storage import waiter


class TaskRequest(NamedTuple):
    task_id: str
    version: str
    command: str | None  # JSON
    lease: float
    message_id: int | None = None  # of the background run that this is


class LockState(NamedTuple):
    task: Task
    token: int | None = None  # the caller holds the task
    holder: Run | None = None  # another does
    seconds_left: float = 0  # of that one's lease
    taken_at: float = 0  # by the monotonic clock, if the caller holds it


def acquire(
    database: Database, request: TaskRequest, wait: float | None, on_wait: Callable[[Run], None]
) -> LockState:
    """Blocks until the task is done, or the caller holds it."""
    lock_state = database.read(look, request) or _try(database, request, None)
    if lock_state.holder is None:
        return lock_state

    if wait != 0:
        on_wait(lock_state.holder)
    watched = lock_state.holder.run
    with waiter.Waiter(database, wait) as waiting:
        while lock_state.holder:
            if not waiting.pause(lock_state.seconds_left):
                raise Unavailable(
                    f"task {quoted(request.task_id)} is running under {lock_state.holder.actor}",
                    remedy="try again later, or wait longer",
                )
            lock_state = database.read(look, request, watched) or _try(database, request, watched)
    return lock_state


def look(view: Snapshot, request: TaskRequest, watched: int | None = None) -> LockState | None:
    """None if the task is there for the taking."""
    (task,) = task_rows.select(view, "id = ?", (request.task_id,)) or [Task(request.task_id)]
    versions.refuse_mixing(task.id, task.version, request.version)
    if covers(task.version, request.version):
        return LockState(task)
    for run in task_rows.runs_from(view, task.id, watched) if watched else ():
        if run.outcome == FAILED and canonical(str(run.version)) == canonical(request.version):
            raise TaskFailed(
                f"task {quoted(task.id)} failed with {run.fault} under {run.actor}, while this "
                "call waited for it",
                remedy="call again to retry",
            )
    if not task.is_held(view.now):
        return None
    (holder,) = task_rows.runs_from(view, task.id, task.runs)
    return LockState(task, None, holder, ((task.lease_until or 0) - view.now) / SECOND)


def _try(database: Database, request: TaskRequest, watched: int | None) -> LockState:
    token = new_token()
    try:
        taken = database.commit(lambda change: _take(change, request, watched, token))
        return taken.result._replace(taken_at=taken.began_at)
    except OutcomeUnknown:
        # If the lock was taken after all, free it, so that the next caller need not sit it out.
        with suppress(ReliqError):
            database.write(finish, request.task_id, token, INTERRUPTED)
        raise


def _take(change: UnitOfWork, request: TaskRequest, watched: int | None, token: int) -> LockState:
    task = lock(change, request.task_id)
    if lock_state := look(change, request, watched):
        return lock_state
    add_run(change, task, RUNNING, request.version, request.command, request.message_id)
    change.sql.run(
        "UPDATE reliq_tasks SET token = ?, lease_until = ? WHERE id = ?",
        (token, change.now + micros(request.lease), task.id),
    )
    return LockState(task, token)


def lock(change: UnitOfWork, task_id: str) -> Task:
    """The task, made if it is new, with other writers kept from it until the commit."""
    change.sql.run("INSERT INTO reliq_tasks (id) VALUES (?) ON CONFLICT DO NOTHING", (task_id,))
    (task,) = task_rows.select(change, "id = ? FOR UPDATE", (task_id,))
    change.catch_up()
    return task


def add_run(
    change: UnitOfWork,
    task: Task,
    outcome: task_rows.RunOutcome,
    version: str | None,
    command: str | None = None,
    message_id: int | None = None,
) -> None:
    """For a locked task that nobody holds, though a holder may have died with it."""
    if task.token is not None:
        _end_run(change, task, INTERRUPTED, "crash", min(task.lease_until or 0, change.now))
    finished_at = None if outcome == RUNNING else change.now
    run = Run(task.runs + 1, version, command, change.actor, change.now, finished_at, outcome)
    run = run._replace(message_id=message_id)
    change.sql.insert("reliq_task_runs", ("task", *Run._fields), [(task.id, *run)])
    change.sql.run("UPDATE reliq_tasks SET runs = ? WHERE id = ?", (run.run, task.id))
    change.log("task", version and versions.describe(version), state=outcome, task=task.id)


def _end_run(
    change: UnitOfWork, task: Task, outcome: task_rows.RunOutcome, fault: str | None, at: int
) -> None:
    change.sql.run(
        """UPDATE reliq_task_runs SET outcome = ?, fault = ?, finished_at = ?
           WHERE task = ? AND run = ?""",
        (outcome, fault, at, task.id, task.runs),
    )
    query = "UPDATE reliq_tasks SET token = NULL, lease_until = NULL WHERE id = ?"
    change.sql.run(query, (task.id,))
    change.log("task", fault, state=outcome, task=task.id)


def record_version(
    change: UnitOfWork, task: Task, version: str | None, command: str | None
) -> None:
    """A registration for a worker is no longer pending, if this version covers it."""
    pending = task.message_id
    for message in change.messages("id = ?", (pending,)) if pending else ():
        stored = message.stored_command()
        if stored and stored.task and covers(version, stored.task[1]):
            pending = None
    query = "UPDATE reliq_tasks SET version = ?, command = ?, message_id = ? WHERE id = ?"
    change.sql.run(query, (version, command, pending, task.id))


def renew(change: UnitOfWork, task_id: str, token: int, lease: float) -> bool:
    query = "UPDATE reliq_tasks SET lease_until = ? WHERE id = ? AND token = ?"
    return bool(change.sql.run(query, (change.now + micros(lease), task_id, token)))


def finish(
    change: UnitOfWork,
    task_id: str,
    token: int,
    outcome: task_rows.RunOutcome,
    fault: str | None = None,
) -> None:
    task = lock(change, task_id)
    if task.token != token:
        raise Conflict(
            f"task {quoted(task_id)} was taken over when this call's lease ran out, so this run "
            "is not recorded",
            remedy="see reliq task show",
        )
    if outcome == SUCCEEDED:
        (run,) = task_rows.runs_from(change, task_id, task.runs)
        record_version(change, task, run.version, run.command)
    _end_run(change, task, outcome, fault, change.now)


def finish_run(
    change: UnitOfWork, taken: Task, token: int, outcome: task_rows.RunOutcome, fault: str | None
) -> None:
    """As `finish`, given the task as it was taken; but it can be repeated after a lost commit."""
    lock(change, taken.id)
    run, *_ = task_rows.runs_from(change, taken.id, taken.runs + 1)
    if run.outcome != outcome:
        finish(change, taken.id, token, outcome, fault)
