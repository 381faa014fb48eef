"""Changing a task without running it here: registering, marking and resetting."""

import json
import zlib
from collections.abc import Sequence

from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import task_rows
from reliq_store.features.tasks.task_rows import MARKED, RESET, Task
from reliq_store.features.tasks.versions import (
    canonical,
    covers,
    describe,
    is_revision,
    refuse_mixing,
)
from reliq_store.model.errors import Conflict
from reliq_store.model.rows import HOLDER_EXPIRY
from reliq_store.model.states import SCHEDULED
from reliq_store.model.text import quoted, to_json
from reliq_store.policy.retry import matches_any
from reliq_store.queue.drafts import Envelope
from reliq_store.queue.enqueue import enqueue
from reliq_store.queue.replay import replay
from reliq_store.storage.unit_of_work import UnitOfWork


def register(
    change: UnitOfWork, task_id: str, version: str, envelope: Envelope, *, due_now: bool = False
) -> Task:
    """Leaves the task to a worker, unless it is done. Registering it again adds nothing.

    `due_now` cuts short any wait for a retry of an earlier registration.
    """
    task = task_lock.lock(change, task_id)
    refuse_mixing(task_id, task.version, version)
    if covers(task.version, version):
        return task
    label = canonical(version)
    if len(label) > 100:  # A key's length is limited, and a version's is not.
        label = f"{label[:100]}~{zlib.crc32(label.encode()):x}"
    # An inherited --key-for would keep a task that died, or was reset, from being registered again.
    options = json.loads(envelope.options or "{}") | {"key_for": 0}
    envelope = envelope._replace(options=to_json(options))
    (message_id,), _ = enqueue(change, envelope, [[(b"", f"task {task_id} {label}", None, None)]])
    if due_now:
        replay(change, [m for m in change.locked([message_id]) if m.state == SCHEDULED])
    change.sql.run("UPDATE reliq_tasks SET message_id = ? WHERE id = ?", (message_id, task_id))
    change.log(
        "task", f"{describe(version)}, as message {message_id}", state="pending", task=task_id
    )
    return task._replace(message_id=message_id)


def mark(change: UnitOfWork, task_id: str, version: str) -> None:
    task = _lock_idle(change, task_id)
    refuse_mixing(task_id, task.version, version)
    if task.version and not is_revision(version) and not covers(version, task.version):
        raise Conflict(
            f"task {quoted(task_id)} is already done at version {task.version}",
            remedy="reliq task reset lets it go lower",
        )
    if not covers(task.version, version):
        _set_version(change, task, MARKED, version)


def reset(change: UnitOfWork, task_id: str) -> None:
    task_rows.require(change, task_id)
    _set_version(change, _lock_idle(change, task_id), RESET, None)


def reset_matching(change: UnitOfWork, patterns: Sequence[str]) -> list[str]:
    """All of those that have a success to forget, or none if one is running. Returns their ids."""
    tasks = task_rows.select(change, f"version IS NOT NULL OR {HOLDER_EXPIRY} > ?", (change.now,))
    ids = sorted(task.id for task in tasks if matches_any(task.id, patterns))
    for task_id in ids:
        reset(change, task_id)
    return ids


def _lock_idle(change: UnitOfWork, task_id: str) -> Task:
    task = task_lock.lock(change, task_id)
    if task.is_held(change.now):
        raise Conflict(f"task {quoted(task_id)} is running", remedy="try again when it has ended")
    return task


def _set_version(
    change: UnitOfWork, task: Task, outcome: task_rows.RunOutcome, version: str | None
) -> None:
    task_lock.add_run(change, task, outcome, version)
    task_lock.record_version(change, task, version, None)
