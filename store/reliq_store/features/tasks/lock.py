"""Taking a task's lock, which lasts as long as its holder, and recording how the run ended."""

from collections.abc import Callable
from contextlib import suppress

from reliq_store import lazy
from reliq_store.features.tasks import task_rows, versions
from reliq_store.features.tasks.task_rows import FAILED, INTERRUPTED, RUNNING, SUCCEEDED, Run, Task
from reliq_store.features.tasks.versions import canonical, covers
from reliq_store.model.errors import Conflict, OutcomeUnknown, ReliqError, TaskFailed, Unavailable
from reliq_store.model.text import quoted
from reliq_store.model.times import SECOND
from reliq_store.queue import holders
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.storage import waiter


class TaskRequest(NamedTuple):
    task_id: str
    version: str
    command: str | None  # JSON
    holder: Holder
    message_id: int | None = None  # of the background run that this is


class LockState(NamedTuple):
    task: Task
    is_own: bool = False  # the caller holds the task
    rival: Run | None = None  # another does
    seconds_left: float = 0  # of that one's lease


def acquire(
    database: Database, request: TaskRequest, wait: float | None, on_wait: Callable[[Run], None]
) -> LockState:
    """Blocks until the task is done, or the caller holds it."""
    lock_state = database.read(look, request) or _try(database, request, None)
    if lock_state.rival is None:
        return lock_state

    if wait != 0:
        on_wait(lock_state.rival)
    watched = lock_state.rival.run
    with waiter.Waiter(database, wait) as waiting:
        while lock_state.rival:
            if not waiting.pause(lock_state.seconds_left):
                raise Unavailable(
                    f"task {quoted(request.task_id)} is running under {lock_state.rival.actor}",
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
    (rival,) = task_rows.runs_from(view, task.id, task.runs)
    return LockState(task, False, rival, ((task.lease_until or 0) - view.now) / SECOND)


def _try(database: Database, request: TaskRequest, watched: int | None) -> LockState:
    try:
        return database.commit(lambda change: _take(change, request, watched)).result
    except OutcomeUnknown:
        # If the lock was taken after all, free it, so that the next caller need not sit it out.
        with suppress(ReliqError):
            database.write(finish, request.task_id, request.holder.token, INTERRUPTED)
        raise


def _take(change: UnitOfWork, request: TaskRequest, watched: int | None) -> LockState:
    task = lock(change, request.task_id)
    if lock_state := look(change, request, watched):
        return lock_state
    add_run(change, task, RUNNING, request.version, request.command, request.message_id)
    request.holder.hold(change)
    change.sql.run(
        "UPDATE reliq_tasks SET holder = ? WHERE id = ?", (request.holder.token, task.id)
    )
    return LockState(task, is_own=True)


def lock(change: UnitOfWork, task_id: str) -> Task:
    """The task, made if it is new, with other writers kept from it until the commit."""
    change.sql.run("INSERT INTO reliq_tasks (id) VALUES (?) ON CONFLICT DO NOTHING", (task_id,))
    change.sql.value("SELECT 1 FROM reliq_tasks WHERE id = ? FOR UPDATE", (task_id,))
    change.catch_up()
    return task_rows.require(change, task_id)  # Read after the wait, so its holder's lease is too.


def add_run(
    change: UnitOfWork,
    task: Task,
    outcome: task_rows.RunOutcome,
    version: str | None,
    command: str | None = None,
    message_id: int | None = None,
) -> None:
    """For a locked task that nobody holds, though a holder may have died with it."""
    if task.holder is not None:
        (crashed,) = task_rows.runs_from(change, task.id, task.runs)
        at = task.lease_until or crashed.finished_at or change.now
        _end_run(change, task, INTERRUPTED, "crash", at)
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
    query = "UPDATE reliq_tasks SET holder = NULL WHERE id = ?"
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


def is_own(change: UnitOfWork, request: TaskRequest) -> bool:
    """For `Holder.keep`. The lock makes a renewal and a takeover see each other."""
    query = "SELECT holder FROM reliq_tasks WHERE id = ? FOR UPDATE"
    return bool(change.sql.value(query, (request.task_id,)) == request.holder.token)


def note_lapse(change: UnitOfWork, token: int, at: int) -> None:
    """Only when it happened. Until another takes the task, its holder may yet come back to it."""
    query = """UPDATE reliq_task_runs SET finished_at = ?
               WHERE (task, run) IN (
                   SELECT id, runs FROM reliq_tasks WHERE holder = ? FOR UPDATE SKIP LOCKED)
               AND outcome = 'running'"""
    change.sql.run(query, (at, token))


def finish(
    change: UnitOfWork,
    task_id: str,
    token: int,
    outcome: task_rows.RunOutcome,
    fault: str | None = None,
) -> None:
    task = lock(change, task_id)
    if task.holder != token:
        raise Conflict(
            f"task {quoted(task_id)} was taken over when this call's lease ran out, so this run "
            "is not recorded",
            remedy="see reliq task show",
        )
    if outcome == SUCCEEDED:
        (run,) = task_rows.runs_from(change, task_id, task.runs)
        record_version(change, task, run.version, run.command)
    _end_run(change, task, outcome, fault, change.now)
    holders.release(change, token)


def finish_run(
    change: UnitOfWork, taken: Task, token: int, outcome: task_rows.RunOutcome, fault: str | None
) -> None:
    """As `finish`, given the task as it was taken; but it can be repeated after a lost commit."""
    lock(change, taken.id)
    run, *_ = task_rows.runs_from(change, taken.id, taken.runs + 1)
    if run.outcome != outcome:
        finish(change, taken.id, token, outcome, fault)
