"""The command of a `retry`: where its streams go, and what follows its failure."""

import os
import re
import select
from collections.abc import Iterable
from contextlib import suppress

from reliq_cli.handlers.shell import spawn_for
from reliq_cli.output import streams
from reliq_cli.process import environment, spawning
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store import lazy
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
    from reliq_store.reports import steps

_LONGEST_MATCH = 1 << 16


def spawn_attempt(
    claim: Claim, database: Database, *, is_kept: bool, captures: bool, is_searched: bool
) -> Spawn:
    assert claim.handler
    if claim.handler.is_url or claim.handler.is_python or claim.handler.is_stream:
        raise InvalidInput(f"retry runs only commands, and not {claim.handler.spec}")
    spawn, policy = spawn_for(claim, database.location), claim.policy
    if (expiry := policy.expiry(claim.message.queued_at)) is not None:
        left = max((expiry - (claim.message.started_at or 0)) / SECOND, 0.001)
        spawn = spawn._replace(timeout=min(spawn.timeout or left, left))
    is_read = policy.policy or policy.reply_to or policy.dead_to
    output: spawning.Output = spawning.KEEP_AND_SHOW
    if captures:
        output = spawning.KEEP_AND_SHOW_STDERR
    elif not (is_kept or is_read):
        # Nothing needs the two streams apart, so their order can be kept.
        output = spawning.MERGE_AND_SHOW if streams.outputs_are_joined() else output
        output = output if is_searched else spawning.INHERIT
    return spawn._replace(
        env=environment.of_callers_attempt(spawn.env, database),
        folder=None if claim.handler == OWN_COMMAND else spawn.folder,
        stdin=spawn.stdin or (None if os.isatty(0) else b""),  # so that a prompt works
        output=output,
        keeps_whole=captures or is_searched,
    )


def why_not_again(ended: Exit, retry_if: re.Pattern[bytes] | None) -> str | None:
    if ended.cause == spawning.NOT_STARTED:
        return "it could not be started"
    if ended.lost_reader or has_lost_reader():
        return "nobody reads its output any more"
    if retry_if and not any(_search(retry_if, ended.whole(n)) for n in (1, 2)):
        return "its output did not match --retry-if"
    return None


def has_lost_reader() -> bool:
    poller = select.poll()
    poller.register(1, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def _search(pattern: re.Pattern[bytes], chunks: Iterable[bytes]) -> bool:
    """In bounded memory: by whole lines, with enough overlap for a match across several."""
    text = b""
    for chunk in chunks:
        text += chunk
        if len(text) > 16 * _LONGEST_MATCH:
            end = text.rfind(b"\n", -_LONGEST_MATCH)
            if pattern.search(text, 0, end if end > 0 else len(text)):
                return True
            text = text[
                text.find(b"\n", -3 * _LONGEST_MATCH, -2 * _LONGEST_MATCH) + 1
                or -2 * _LONGEST_MATCH :
            ]
    return bool(text and pattern.search(text))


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
        if (position := database.read(steps.position_of, message)) and position.has_failed:
            return f" at step {quoted(position.step)}"
    return ""
