"""`retry`: run a command until it succeeds, or its policy gives up."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from reliq_cli.arguments.declarations import OptionGroup, command, option, switch
from reliq_cli.arguments.options import BARE_CMD, FROM_STEP, OUT_OF_ORDER
from reliq_cli.arguments.policies import LABEL, LOCK_OPTIONS, policy_options_with
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.opening import open_for_caller, refuse_if_in_transaction, warn_about_options
from reliq_cli.commands.storing import (
    LEASE,
    CommandOptions,
    WorkerEnvOption,
    for_later,
    stored_command,
)
from reliq_cli.foreground import stdin as stdins
from reliq_cli.foreground.retrying import RetryLoop
from reliq_cli.foreground.stdin import Stdin
from reliq_cli.foreground.stdout import Stdout
from reliq_cli.process.environment import current_umask
from reliq_store import lazy
from reliq_store.features.calls import callers, retries
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import UNKEPT_INPUT
from reliq_store.model.text import check_name, check_queue
from reliq_store.policy.settings import is_told
from reliq_store.queue.drafts import make_envelope
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.commands import scripts
    from reliq_cli.foreground import search
    from reliq_cli.output import changes
    from reliq_cli.worker import inline, telling
    from reliq_store.features.calls import maps
    from reliq_store.features.steps import undos
    from reliq_store.queue import chores


def _parse_pattern(text: str) -> re.Pattern[bytes]:
    return search.parse_pattern(text)


class RetryCall(StdoutOptions, CommandOptions, WorkerEnvOption):
    argv = BARE_CMD
    retry_if = option(
        "--retry-if", "REGEX", "Retry only if the failed attempt's output matches.", _parse_pattern
    )
    stdin = switch("--stdin", "Read all of stdin before the first attempt.")
    record = switch("--record", "Keep the message and its output afterwards.")
    name = option("--name", "NAME", "Share one message with other calls of this name.", check_name)
    fresh = switch("--fresh", "With --name: start over, even after a success.")
    from_step = FROM_STEP
    out_of_order = OUT_OF_ORDER
    queue = option(
        "--queue", "QUEUE", "Keep it there, under that queue's options.", check_queue, short="-q"
    )
    lease = LEASE
    policy = OptionGroup([*policy_options_with(retries="3", interval="1s"), LABEL, *LOCK_OPTIONS])

    @property
    def keeps(self) -> bool:
        return self.record or self.name is not None or self.queue is not None

    @staticmethod
    def misuse(words: Sequence[str]) -> str | None:
        if words and all(word.isascii() and word.isdigit() for word in words):
            return f"to run a message again, use: reliq replay {' '.join(words)}"
        return None


@command(
    "retry",
    examples=[
        "reliq retry pytest -x",
        "reliq retry --retries 5 --retry-if 'Connection reset' npm install",
        "token=$(reliq retry curl -fsS https://example.com/token)",
        "reliq retry --name deploy-42 ./deploy.sh",
    ],
)
def retry(call: RetryCall) -> int:
    """Run a command until it passes, or give up.

    It exits with the last attempt's status. Its own defaults are --retries 3 --interval 1s, and
    --ttl bounds the whole call. Every attempt gets the same stdin. A pipe or a file gets only the
    last attempt's stdout.

    No worker ever takes it over. Nothing is kept afterwards, except with --record, --name or -q.

    Calls with the same --name share one message. A call goes on after an earlier one's failure,
    waits for one that is running, and exits 0 at once after a success.
    """
    refuse_if_in_transaction(call)
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named call over", remedy="add --name, or drop it")
    if call.from_step is not None and (call.name is None or call.fresh):
        raise InvalidInput(
            "--from-step goes back in a named call",
            remedy="drop --fresh" if call.name else "add --name",
        )
    make_envelope(retries.KEPT_QUEUE, options=call.policy)  # Bad options make no store.
    stdout = call.stdout()
    stdin = stdins.of_call(reads_first=call.stdin, is_kept=call.keeps)
    with open_for_caller(call, keeps=call.keeps or "lock" in call.policy) as database:
        if call.name is None and "RELIQ_RECEIPT" in os.environ:
            return _as_step(call, database, stdin, stdout)
        return _run(call, database, stdin, stdout, call.name)[0]


def _as_step(call: RetryCall, database: Database, stdin: Stdin, stdout: Stdout) -> int:
    step = scripts.CallStep.reach(database, "retry", call.argv, needs_output=stdout.is_result)
    if step is None:
        return _run(call, database, stdin, stdout, None)[0]
    if step.reached.stdout is not None:
        return scripts.skip(step.reached, needs_output=stdout.is_result)
    status, message_id = _run(call, database, stdin, stdout, step.name)
    step.finish(status, message_id)
    return status


def _run(
    call: RetryCall, database: Database, stdin: Stdin, stdout: Stdout, name: str | None
) -> tuple[int, int]:
    """Returns the exit status and the message's id."""
    holder = Holder(database, call.lease)
    queue = call.queue or (
        retries.KEPT_QUEUE if call.keeps else retries.own_queue(holder.token, name)
    )
    command = stored_command(call, call.argv, database.location)
    if call.keeps:  # Until the input has been kept, a replay must not go without it.
        command = for_later(call, database, command)
        command = command._replace(stdin=UNKEPT_INPUT if stdin.is_own else None)
    envelope = make_envelope(queue, options=call.policy, command=command, umask=current_umask())
    warn_about_options(database, queue, call.policy, has_key=False)
    request = retries.RetryRequest(
        holder,
        envelope,
        stdin=stdin.data if isinstance(stdin, stdins.Given) else b"",
        is_kept=call.keeps or name is not None,
        name=name,
        fresh=call.fresh,
        from_step=call.from_step,
        has_lock="lock" in call.policy,
        out_of_order=call.out_of_order,
        owns_queue=not call.keeps,
    )
    loop = RetryLoop(database, request, call.retry_if, stdin, stdout)
    status = loop.run()
    if not loop.is_cut_off:
        _remove_inner_maps(database)
    if status and not loop.is_cut_off:
        _run_undos(database, loop.message_id)
    if loop.dead and is_told(call.policy):
        telling.of_retry(
            database, loop.dead, loop.last_outcome, is_log=stdout.is_log, is_kept=request.is_kept
        )
    return status, loop.message_id


def _remove_inner_maps(database: Database) -> None:
    with suppress(*STORE_TROUBLE):  # Retention does the same.
        if database.read(callers.released_maps):
            while database.write(maps.remove_released):
                pass


def _run_undos(database: Database, message_id: int) -> None:
    if database.read(undos.unqueued, [message_id]):
        chores.do_all(database)
    if ids := database.read(undos.left_by_caller, message_id):
        changes.say_undoing(ids)
        inline.run_inline(database, ids)


COMMANDS = (retry,)
