"""Tasks whose work is a Python function in the caller's own process."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from reliq_store import lazy
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks.lock import TaskRequest
from reliq_store.features.tasks.task_rows import FAILED, INTERRUPTED, SUCCEEDED, RunOutcome
from reliq_store.features.tasks.versions import bare, parse_revision, parse_version
from reliq_store.model.dates import Duration
from reliq_store.model.errors import InvalidInput, ReliqError
from reliq_store.model.text import check_name
from reliq_store.model.times import parse_duration
from reliq_store.queue.holders import Holder, parse_lease
from reliq_store.storage.backend import warn
from reliq_store.storage.database import Database
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from concurrent import futures


class TaskCall(NamedTuple):
    request: TaskRequest
    wait: float | None  # for another caller's run
    action: Callable[[str | None], object]
    if_done: Callable[[str], object] | None


def checked_call(
    database: Database,
    task: str,
    action: Callable[[str | None], object],
    version: str | int,
    revision: str | None,
    wait: Duration | None,
    lease: Duration,
    if_done: Callable[[str], object] | None,
) -> TaskCall:
    holder = Holder(database, parse_lease(lease))
    if revision is not None and version != 1:
        raise InvalidInput("a task has a version or a revision", remedy="drop one of them")
    wanted = parse_version(version) if revision is None else parse_revision(revision)
    request = TaskRequest(check_name(task, "task id"), wanted, None, holder)
    return TaskCall(request, None if wait is None else parse_duration(wait), action, if_done)


class TaskRunner:
    """Runs one store's tasks, and keeps the store open until each is recorded."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads: list[threading.Thread] = []  # one entry for each call in progress
        self._changed = threading.Condition()
        self._is_closing = False

    def run(self, call: TaskCall) -> bool:
        self._enter(threading.current_thread())
        return self._run_and_leave(call)

    def start(self, call: TaskCall) -> "futures.Future[bool]":
        future: futures.Future[bool] = futures.Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                has_run = self._run_and_leave(call)
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(has_run)

        # Not a daemon, so that Python waits for it at exit.
        thread = threading.Thread(target=work, name=f"task {call.request.task_id}", daemon=False)
        self._enter(thread)
        try:
            thread.start()
        except RuntimeError:
            self._leave(thread)
            raise
        return future

    def close_store(self) -> None:
        """Waits for running actions. Called from within one, it leaves the closing to the last."""
        self._database.end_waits()
        with self._changed:
            self._is_closing = True
            if threading.current_thread() not in self._threads:
                self._changed.wait_for(lambda: not self._threads)
                self._database.close()

    def _enter(self, thread: threading.Thread) -> None:
        with self._changed:
            self._database.require_open()
            self._threads.append(thread)

    def _run_and_leave(self, call: TaskCall) -> bool:
        try:
            return _run_once(self._database, call)
        finally:
            self._leave(threading.current_thread())

    def _leave(self, thread: threading.Thread) -> None:
        with self._changed:
            self._threads.remove(thread)
            self._changed.notify_all()
            if self._is_closing and not self._threads:
                self._database.close()


def _run_once(database: Database, call: TaskCall) -> bool:
    request, holder = call.request, call.request.holder
    lock_state = task_lock.acquire(database, request, call.wait, on_wait=lambda rival: None)
    if not lock_state.is_own:
        if call.if_done is not None:
            call.if_done(bare(str(lock_state.task.version)))
        return False
    ended = threading.Event()

    def keep_lease() -> None:
        while not ended.wait(holder.renew_at - time.monotonic()):
            if not holder.keep(lambda change: task_lock.is_own(change, request)):
                warn(f"task {request.task_id} was taken over, as its lease ran out while it ran")
                return

    def finish(outcome: RunOutcome, fault: str | None = None) -> None:
        ended.set()
        keeper.join()  # Or it could renew a holder that is over.
        holder.record(
            lambda: database.write(
                task_lock.finish_run, lock_state.task, holder.token, outcome, fault
            ),
            f"task {request.task_id} {outcome}",
        )

    keeper = threading.Thread(target=keep_lease, daemon=True)
    keeper.start()
    try:
        call.action(lock_state.task.version and bare(lock_state.task.version))
    except BaseException as error:
        outcome: RunOutcome = FAILED if isinstance(error, Exception) else INTERRUPTED
        with suppress(ReliqError):  # The action's error matters more, and the lease will run out.
            finish(outcome, f"python:{type(error).__name__}")
        raise
    finish(SUCCEEDED)
    return True
