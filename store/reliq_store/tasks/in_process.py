"""A task whose work is a Python function in the caller's own process."""

import threading
from collections.abc import Callable
from contextlib import suppress

from reliq_store.model.errors import ReliqError
from reliq_store.storage.database import Database, record_ending
from reliq_store.tasks import lock as task_lock
from reliq_store.tasks.lock import TaskRequest
from reliq_store.tasks.task_rows import FAILED, INTERRUPTED, SUCCEEDED, RunOutcome


def run_once(
    database: Database,
    request: TaskRequest,
    wait: float | None,
    action: Callable[[str | None], object],
) -> bool:
    lock_state = task_lock.acquire(database, request, wait, on_wait=lambda holder: None)
    if (token := lock_state.token) is None:
        return False
    ended = threading.Event()

    def keep_lease() -> None:
        while not ended.wait(request.lease / 3):
            with suppress(ReliqError):  # The next renewal may get through.
                database.write(task_lock.renew, request.task_id, token, request.lease)

    keeper = threading.Thread(target=keep_lease, daemon=True)
    keeper.start()
    try:
        action(lock_state.task.version)
    except BaseException as error:
        outcome: RunOutcome = FAILED if isinstance(error, Exception) else INTERRUPTED
        with suppress(ReliqError):  # The action's error matters more, and the lease will run out.
            database.write(
                task_lock.finish, request.task_id, token, outcome, f"python:{type(error).__name__}"
            )
        raise
    else:
        record_ending(
            lambda: database.write(task_lock.finish_run, lock_state.task, token, SUCCEEDED, None),
            f"task {request.task_id} succeeded",
        )
    finally:
        ended.set()
        keeper.join()
    return True
