"""A task whose work is a Python function in the caller's own process."""

import threading
from collections.abc import Callable
from contextlib import suppress

from reliq_store.model.errors import ReliqError
from reliq_store.storage.database import Database, record_ending
from reliq_store.tasks import lock as holding
from reliq_store.tasks.lock import Want
from reliq_store.tasks.task_rows import FAILED, INTERRUPTED, SUCCEEDED


def run_once(
    database: Database, want: Want, wait: float | None, action: Callable[[str | None], object]
) -> bool:
    standing = holding.acquire(database, want, wait, on_wait=lambda holder: None)
    if (token := standing.token) is None:
        return False
    ended = threading.Event()

    def keep_lease() -> None:
        while not ended.wait(want.lease / 3):
            with suppress(ReliqError):  # The next renewal may get through.
                database.write(holding.renew, want.task_id, token, want.lease)

    keeper = threading.Thread(target=keep_lease, daemon=True)
    keeper.start()
    try:
        action(standing.task.version)
    except BaseException as error:
        outcome = FAILED if isinstance(error, Exception) else INTERRUPTED
        with suppress(ReliqError):  # The action's error matters more, and the lease will run out.
            database.write(
                holding.finish, want.task_id, token, outcome, f"python:{type(error).__name__}"
            )
        raise
    else:
        record_ending(
            lambda: database.write(holding.finish_run, standing.task, token, SUCCEEDED, None),
            f"task {want.task_id} succeeded",
        )
    finally:
        ended.set()
        keeper.join()
    return True
