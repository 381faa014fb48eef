"""The processes of a one-time task: its command, its --if-done, and its background start."""

import os
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from reliq_cli.output.streams import complain
from reliq_cli.process import spawning
from reliq_cli.process.foreground import Foreground
from reliq_cli.process.leases import Lease
from reliq_cli.process.spawning import Spawn
from reliq_store.storage.database import Database, record_ending
from reliq_store.tasks import lock as holding
from reliq_store.tasks import task_rows as records
from reliq_store.tasks.lock import Standing


def run_task(
    database: Database,
    lease: Lease,
    standing: Standing,
    argv: Sequence[str],
    env: Mapping[str, str],
    timeout: float | None,
) -> int:
    """Runs the command of a task that the caller holds, records it, and returns its status."""
    task, token = standing.task, standing.token or 0
    spawn = Spawn(argv, dict(env), stdin=None, output=spawning.INHERIT, timeout=timeout)
    with Foreground(database, lease) as running:
        ended = running.run(
            spawn, lambda: database.write(holding.renew, task.id, token, lease.seconds)
        )
        outcome = records.FAILED if ended.status else records.SUCCEEDED
        if running.signal or ended.cause in (spawning.LEASE_LOST, spawning.STOPPED):
            outcome = records.INTERRUPTED
        record_ending(
            lambda: database.write(holding.finish_run, task, token, outcome, ended.fault),
            f"task {task.id} {outcome}",
        )
    if ended.cause == spawning.TIMEOUT:
        complain(f"task {task.id} timed out; the next call runs it again")
    return ended.status


def become_shell(command: str, env: Mapping[str, str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    os.execve("/bin/sh", ["sh", "-c", command], os.environ | dict(env))


def start_detached(location: str, argv: list[str]) -> None:
    """It holds none of the caller's descriptors, so a `$(...)` around the caller returns."""
    import subprocess

    nowhere = subprocess.DEVNULL
    env = os.environ | {"RELIQ_DB": location}
    subprocess.Popen(
        argv, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=env, start_new_session=True
    )
