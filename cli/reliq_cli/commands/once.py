"""`once`: run a versioned command once, however many callers race."""

import json
import os
import re

from reliq_cli.arguments import policies
from reliq_cli.arguments.declarations import OptionGroup, argument, command, option, switch
from reliq_cli.arguments.options import CMD, INPUT
from reliq_cli.arguments.versions import VersionOptions
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.opening import open_store, refuse_if_in_transaction, warn_about_options
from reliq_cli.commands.storing import (
    DEFAULT_QUEUE,
    LEASE,
    StoringOptions,
    for_later,
    has_own_lease,
    stored_command,
    warn_of_unused,
)
from reliq_cli.output.streams import complain, say, write_stored_ids
from reliq_cli.process.environment import current_umask, held_by_callers, of_command, with_stdin
from reliq_store import lazy
from reliq_store.features.tasks import lock as task_lock
from reliq_store.features.tasks import task_rows
from reliq_store.features.tasks.lock import TaskRequest
from reliq_store.features.tasks.task_rows import Run, Task
from reliq_store.features.tasks.versions import bare, covers, describe, is_revision, parse_revision
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import check_name, to_json
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.policy.settings import flag_of
from reliq_store.queue.drafts import make_envelope
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.location import locate
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_cli.foreground import attempt, tasks
    from reliq_cli.foreground import stdin as stdins
    from reliq_cli.process import input_files, masking, spawning
    from reliq_store.features.tasks import admin as task_admin

_RETRYING = ("retries", "interval", "backoff", "max_interval", "jitter", "delays", "ttl")
_FOR_A_WORKER = policies.setting_options(
    (*_RETRYING, "retry_on", "no_retry_on", "reply_to", "dead_to", "notify"),
    "Retries, with --later or --async",
)


def _parse_task_id(text: str) -> str:
    if check_name(text, "task id").startswith("-"):
        raise InvalidInput("a task's id can't start with a dash")
    return text


class OnceCall(StdoutOptions, VersionOptions, StoringOptions):
    task = argument("ID", "The task's name.", _parse_task_id)
    argv = CMD
    input = INPUT
    if_done = option(
        "--if-done", "COMMAND", "Run this shell command instead, if the task is done.", str
    )
    wait = option(
        "--wait", "DUR", "Wait no longer for another caller; then exit 75.", parse_duration
    )
    timeout = option(
        "--timeout", "DUR", "The limit on CMD; then exit 124.", parse_positive_duration
    )
    later = switch(
        "--later", "Register it for a worker, which retries it, and print the message id."
    )
    in_background = switch("--async", "As --later, and also start it now in the background.")
    lease = LEASE
    policy = OptionGroup(_FOR_A_WORKER)


@command(
    "once",
    examples=[
        "reliq once add-index --version 1.2 -- ./add-index.sh",
        'reliq once deploy --revision "$(git rev-parse HEAD)" -- ./deploy.sh',
        "reliq once backfill --async -- ./backfill.sh",
    ],
)
def once(call: OnceCall) -> int:
    """Run a command unless it has succeeded at this version.

    Of several callers one runs it and the rest wait: they exit 0 if it succeeds and 1 if it
    fails, and one takes over if it was killed. A failure passes its status on, and leaves the
    task for the next call.

    CMD gets the terminal, stdin, RELIQ_TASK, RELIQ_TASK_VERSION and, after the first success,
    RELIQ_LAST_VERSION. With --revision those hold revisions, and the task is done only if its
    last success had exactly this one. --input makes the contents of files the revision.
    """
    refuse_if_in_transaction(call, "task")
    version = _of_input(call) if call.input else call.wanted()
    if call.later or call.in_background:
        return _register(call, version)
    if for_a_worker := list(call.policy):
        raise InvalidInput(
            f"{flag_of(for_a_worker[0])} is for a worker", remedy="add --later or --async"
        )
    for_storing = {
        "--queue": call.queue != DEFAULT_QUEUE,
        "--keep-env": call.keep_env,
        "--any-host": call.any_host,
        "--worker-env": call.worker_env,
    }
    warn_of_unused(for_storing, "without --later or --async")
    with open_store(call, create=True) as database:
        return _run_here(call, database, version)


def _of_input(call: OnceCall) -> str:
    if call.version or call.revision:
        raise InvalidInput(
            "--input gives the task its revision", remedy="drop --version and --revision"
        )
    if call.later or call.in_background:
        raise InvalidInput(
            "the files of --input may have changed by the time that a worker runs it",
            remedy="put reliq run --later before the call, in place of --later or --async",
        )
    return parse_revision(input_files.as_one(input_files.digests(call.input, locate(call.db))))


def _has_other_input(call: OnceCall, version: str) -> bool:
    try:
        return bool(call.input) and _of_input(call) != version
    except InvalidInput:
        return True


def _run_here(call: OnceCall, database: Database, version: str) -> int:
    def on_wait(rival: Run) -> None:
        rivals.append(rival)
        foreground.release()
        _refuse_to_wait_for_caller(database, call.task)
        say(f"task {call.task} is running under {rival.actor}; waiting for it")

    rivals: list[Run] = []
    env: dict[str, str | None] = {**masking.with_names(call.mask)} if call.mask else {}
    if call.env or call.env_file is not None:
        env = of_command(stored_command(call, call.argv), database.location)
    holder = Holder(database, call.lease)
    request = TaskRequest(
        call.task, version, to_json(call.argv), holder, _own_message(call, database)
    )
    lock_state = database.read(task_lock.look, request)
    if lock_state is None or lock_state.rival:
        with attempt.Foreground(database, holder, stdins.Stdin(), call.stdout()) as foreground:
            foreground.prepare()
            lock_state = task_lock.acquire(database, request, call.wait, on_wait)
            is_stale = lock_state.is_own and rivals and _has_other_input(call, version)
            if is_stale:  # Its success would be recorded for contents that it never saw.
                database.write(
                    task_lock.finish_run, lock_state.task, holder.token, "interrupted", None
                )
            elif lock_state.is_own:
                env |= _task_variables(version, database, lock_state.task)
                spawn = spawning.Spawn(call.argv, env, timeout=call.timeout)
                tasks.run_task(foreground, database, request, lock_state.task, spawn)
        if lock_state.is_own:
            return _run_here(call, database, _of_input(call)) if is_stale else foreground.status
    return _skip(call, version, database, lock_state.task)


def _own_message(call: OnceCall, database: Database) -> int | None:
    """The id of the message that registered this task, if a worker is running it as this call."""
    uid = os.environ.get("RELIQ_UID", "")
    if not (uid and (found := re.fullmatch(r"[0-9a-f]+-([0-9]{1,18})", uid))):
        return None
    for message in database.read(Snapshot.messages, "id = ?", (int(found[1]),)):
        stored = message.stored_command()
        if message.uid == uid and stored and stored.task and stored.task[0] == call.task:
            return message.id
    return None


def _refuse_to_wait_for_caller(database: Database, task_id: str) -> None:
    for task in database.read(task_rows.select, "id = ?", (task_id,)):
        if str(task.holder) in held_by_callers():
            raise Conflict(
                f"this call is inside task {task_id}, so it would wait for itself",
                remedy="give the inner task another id",
            )


def _task_variables(version: str, database: Database, task: Task) -> dict[str, str | None]:
    return {
        "RELIQ_DB": database.location,
        "RELIQ_TASK": task.id,
        "RELIQ_TASK_VERSION": bare(version),
        "RELIQ_LAST_VERSION": bare(task.version) if task.version else None,
    }


def _skip(call: OnceCall, version: str, database: Database, task: Task) -> int:
    differs = task.command is not None and json.loads(task.command) != call.argv
    done_at = str(task.version)
    remedy = "another --revision" if is_revision(done_at) else "a higher --version"
    warning = f"; this command differs from the one that succeeded, so it may need {remedy}"
    say(f"task {task.id} is already done, at {describe(done_at)}{warning if differs else ''}")
    if call.if_done is None:
        return 0
    env = _task_variables(version, database, task)
    database.close()

    return tasks.become_shell(call.if_done, env)


def _register(call: OnceCall, version: str) -> int:
    unused = {
        "--wait": call.wait is not None,
        "--lease": has_own_lease(call.lease),
        "--capture": call.capture,
        "--stream": call.stream,
    }
    warn_of_unused(unused, f"with {'--async' if call.in_background else '--later'}")
    stored = stored_command(call, call.argv)._replace(task=(call.task, version))
    options = call.policy | {"timeout": call.timeout}
    envelope = make_envelope(call.queue, options=options, command=stored, umask=current_umask())
    stdins.refuse_descriptors(call.argv)
    stdin, own_input = stdins.of_stored_command()
    with open_store(call, create=True) as database:
        warn_about_options(database, call.queue, call.policy)
        stored = with_stdin(database, for_later(call, database, stored), own_input)
        envelope = envelope._replace(command=stored)
        at_once = call.in_background
        task = database.write(task_admin.register, call.task, version, envelope, due_now=at_once)
        if covers(task.version, version):
            return _skip(call, version, database, task)
        registered = database.read(Snapshot.message, task.message_id or 0).stored_command()
        if registered and registered.argv != call.argv:
            say(
                f"task {task.id} is already registered with another command, which stands; "
                f"reliq cancel {task.message_id} lets you replace it"
            )
        if stdin.has_data:
            say("stdin has data that is left for the caller; the task gets none")
        if at_once:
            _start_now(database, task)
        write_stored_ids([task.message_id])
    return 0


def _start_now(database: Database, task: Task) -> None:
    argv = spawning.own_argv("reliq_cli", "worker", f"--id={task.message_id}")
    try:
        tasks.start_detached(database.location, argv)
    except OSError as error:  # It is stored all the same, so the caller must get its id.
        why = spawning.not_started(error, f"task {task.id} now").why_not_started
        complain(f"{why}; it is left for a worker")
