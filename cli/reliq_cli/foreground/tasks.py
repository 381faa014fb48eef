"""The processes of a one-time task: its command, its --if-done, and its background start."""

import os
import signal
from collections.abc import Mapping
from typing import NoReturn

from reliq_cli.foreground.attempt import Foreground, Terms
from reliq_cli.output.streams import complain
from reliq_cli.process import spawning
from reliq_cli.process.environment import HELD_TASKS, held_by_callers
from reliq_cli.process.spawning import Spawn
from reliq_store import lazy
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import task_rows
from reliq_store.features.tasks.lock import TaskRequest
from reliq_store.features.tasks.task_rows import Task
from reliq_store.model.rows import HELD_LOCKS
from reliq_store.storage.database import Database

with lazy.imports():
    import subprocess


def run_task(
    foreground: Foreground, database: Database, request: TaskRequest, task: Task, spawn: Spawn
) -> None:
    """Runs the command of a task that the caller holds, and records how it ended."""
    token = request.holder.token
    env = {**spawn.env, HELD_TASKS: " ".join([*held_by_callers(), str(token)])}
    ended = foreground.attempt(
        lambda: spawn._replace(env=env, output=spawning.INHERIT),
        Terms(is_own=lambda change: task_lock.is_own(change, request)),
    ).ended
    outcome: task_rows.RunOutcome = task_rows.FAILED if ended.status else task_rows.SUCCEEDED
    if foreground.signal or ended.cause in (
        spawning.LEASE_LOST,
        spawning.STOPPED,
        spawning.SHORTAGE,
    ):
        outcome = task_rows.INTERRUPTED
    foreground.record(
        lambda: database.write(task_lock.finish_run, task, token, outcome, ended.fault),
        f"task {task.id} {outcome}",
    )
    if ended.cause == spawning.TIMEOUT:
        complain(f"task {task.id} timed out; the next call runs it again")
    elif ended.cause == spawning.SHORTAGE:
        complain(f"{ended.why_not_started}; task {task.id} is left for the next call")


def become_shell(command: str, env: Mapping[str, str | None]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    merged = {name: value for name, value in {**os.environ, **env}.items() if value is not None}
    os.execve("/bin/sh", ["sh", "-c", command], merged)


def start_detached(location: str, argv: list[str]) -> None:
    """It holds none of the caller's descriptors, so a `$(...)` around the caller returns."""
    nowhere = subprocess.DEVNULL
    env = os.environ | {"RELIQ_DB": location}
    env.pop(HELD_TASKS, None)  # No caller waits for it, so it may wait for their tasks.
    env.pop(HELD_LOCKS, None)  # Nor is it inside their locks.
    subprocess.Popen(
        argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=env, start_new_session=True
    )
