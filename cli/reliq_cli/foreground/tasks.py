"""The processes of a one-time task: its command, its --if-done, and its background start."""

import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from reliq_cli.foreground.foreground import Foreground
from reliq_cli.process import spawning
from reliq_cli.process.environment import HELD_TASKS, held_by_callers
from reliq_cli.process.spawning import Spawn
from reliq_store import lazy
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import task_rows
from reliq_store.features.tasks.lock import TaskRequest
from reliq_store.features.tasks.task_rows import Task

with lazy.imports():
    import subprocess


class TaskCommand(Foreground):
    """Enter it before taking the task's lock, so that the guardian starts during that commit."""

    def run_task(
        self,
        request: TaskRequest,
        task: Task,
        argv: Sequence[str],
        env: Mapping[str, str | None],
        timeout: float | None,
    ) -> int:
        """Runs the command of a task that the caller holds, records it, and returns its status."""
        token = request.holder.token
        env = {**env, HELD_TASKS: " ".join([*held_by_callers(), str(token)])}
        ended = self.run(
            Spawn(argv, env, stdin=None, output=spawning.INHERIT, timeout=timeout),
            lambda change: task_lock.is_own(change, request),
        )
        outcome: task_rows.RunOutcome = task_rows.FAILED if ended.status else task_rows.SUCCEEDED
        if self.signal or ended.cause in (spawning.LEASE_LOST, spawning.STOPPED, spawning.SHORTAGE):
            outcome = task_rows.INTERRUPTED
        request.holder.record(
            lambda: self._database.write(task_lock.finish_run, task, token, outcome, ended.fault),
            f"task {task.id} {outcome}",
        )
        if ended.cause == spawning.TIMEOUT:
            self._remarks.append(f"task {task.id} timed out; the next call runs it again")
        elif ended.cause == spawning.SHORTAGE:
            left = f"task {task.id} is left for the next call"
            self._remarks.append(f"{ended.why_not_started}; {left}")
        return ended.status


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
    subprocess.Popen(
        argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=env, start_new_session=True
    )
