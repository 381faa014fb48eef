"""The command of a `retry`: how it is started, and what is said of its failures."""

import os
from contextlib import suppress

from reliq_cli.handlers.shell import spawn_for
from reliq_cli.process import environment, spawning
from reliq_cli.process.spawning import Spawn
from reliq_store import lazy
from reliq_store.features.calls.retries import RetryRequest
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import FINISHED, RUNNING, WAITING
from reliq_store.model.text import quoted
from reliq_store.model.times import SECOND, roughly
from reliq_store.policy.handlers import OWN_COMMAND
from reliq_store.policy.settings import FOREVER
from reliq_store.queue.claim import Claim
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    import shlex

    from reliq_store.reports import steps


def spawn_attempt(
    claim: Claim, database: Database, request: RetryRequest, *, is_searched: bool
) -> Spawn:
    assert claim.handler
    if claim.handler.is_url or claim.handler.is_python or claim.handler.is_stream:
        raise InvalidInput(f"retry runs only commands, and not {claim.handler.spec}")
    spawn, policy = spawn_for(claim, database.location), claim.policy
    if (expiry := policy.expiry(claim.message.queued_at)) is not None:
        left = max((expiry - (claim.message.started_at or 0)) / SECOND, 0.001)
        spawn = spawn._replace(timeout=min(spawn.timeout or left, left))
    output: spawning.Output = spawning.KEEP_AND_SHOW
    if not (request.is_kept or policy.policy or policy.reply_to or policy.dead_to):
        # No quotation is worth a command's terminal, where a person can see its output anyway.
        is_wanted = policy.label or (request.is_told and policy.notify)
        is_quoted = is_wanted and not (os.isatty(1) or os.isatty(2))
        if request.stdout_is_log or not is_quoted:
            # Nothing needs the two streams apart, so their order can be kept.
            output = spawning.MERGE_AND_SHOW if is_searched or is_quoted else spawning.INHERIT
    return spawn._replace(
        env=environment.of_callers_attempt(spawn.env, database),
        folder=None if claim.handler == OWN_COMMAND else spawn.folder,
        output=output,
        keeps_whole=is_searched,
        result_limit=spawn.result_limit if request.is_kept else 0,
    )


def next_attempt(view: Snapshot, message_id: int) -> str | None:
    """One line on the latest failure and the wait that follows it, if there is one."""
    message = view.message(message_id)
    if message.state in (*FINISHED, WAITING):
        return None
    policy = view.policy(message)
    of = "" if policy.retries == FOREVER or policy.policy else f" of {policy.retries + 1}"
    wait = 0 if message.state == RUNNING else ((message.due_at or 0) - view.now) / SECOND
    when = f"in {roughly(wait)}" if wait >= 0.001 else "at once"
    return f"attempt {message.failures}{of} failed with {message.fault}; retrying {when}"


def at_failed_step(database: Database, message: MessageRow) -> str:
    with suppress(*STORE_TROUBLE):
        at = database.read(steps.position_of, message)
        # One that failed in an earlier attempt may not have been reached in this one.
        if at and at.has_failed and (at.attempt == message.attempts or at.is_spent):
            return f" at step {quoted(at.step)}"
    return ""


def passed_over_step(request: RetryRequest, step: str) -> str:
    said = f"the script exited 0, though its step {quoted(step)} failed"
    if request.name is None:
        return said
    return f"{said}; --from-step={shlex.quote(step)} goes back to it"
