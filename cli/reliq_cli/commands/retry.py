"""`retry`: run a command until it succeeds, or its policy gives up."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from reliq_cli.arguments.declarations import OptionGroup, command, option, switch
from reliq_cli.arguments.options import ASSUME_SAME, BARE_CMD, FROM_STEP, INPUT, JUNIT, OUT_OF_ORDER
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
from reliq_cli.process.environment import current_umask, is_reported
from reliq_store import lazy
from reliq_store.features.calls import callers, retries
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import UNKEPT_INPUT
from reliq_store.model.text import check_name, check_queue
from reliq_store.model.times import micros, parse_duration
from reliq_store.policy.settings import is_told
from reliq_store.queue.drafts import make_envelope
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.foreground import search
    from reliq_cli.output import changes
    from reliq_cli.process import enclosing, fingerprinting, masking
    from reliq_cli.worker import inline, telling
    from reliq_store.features.calls import expiry
    from reliq_store.features.steps import undos
    from reliq_store.queue import chores


_FOREVER = "36500d"


def _parse_pattern(text: str) -> re.Pattern[bytes]:
    return search.parse_pattern(text)


def _parse_keep(text: str) -> int:
    return micros(parse_duration(_FOREVER if text == "forever" else text))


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
    input = INPUT
    assume_same = ASSUME_SAME
    keep = option(
        "--keep", "DUR|forever", "Remember its success for this long. Default: 7d.", _parse_keep
    )
    out_of_order = OUT_OF_ORDER
    queue = option(
        "--queue", "QUEUE", "Keep it there, under that queue's options.", check_queue, short="-q"
    )
    junit = JUNIT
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

    No worker takes it over, unless it is replayed by its id. Nothing is kept afterwards, except
    with --record, --name or -q.

    Calls with the same --name share one message. A call goes on after an earlier one's failure,
    waits for one that is running, and exits 0 at once after a success of the same work. It starts
    afresh if a file of --input has changed. It exits 4 in another folder, and after a success also
    for other arguments, --env values or stdin, or another script.
    """
    refuse_if_in_transaction(call)
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named call over", remedy="add --name, or drop it")
    if call.from_step is not None and (call.name is None or call.fresh):
        raise InvalidInput(
            "--from-step goes back in a named call",
            remedy="drop --fresh" if call.name else "add --name",
        )
    has_keep = call.keep is not None
    for_a_name = {"--input": call.input, "--assume-same": call.assume_same, "--keep": has_keep}
    for flag, value in for_a_name.items():
        if value and call.name is None:
            raise InvalidInput(f"{flag} is for a named call", remedy="add --name, or drop it")
    make_envelope(retries.KEPT_QUEUE, options=call.policy)  # Bad options make no store.
    stdout = call.stdout()
    stdin = stdins.of_call(reads_first=call.stdin, is_kept=call.keeps)
    with open_for_caller(call, keeps=call.keeps or "lock" in call.policy) as database:
        if not (call.junit or is_reported()):
            return _run(call, database, stdin, stdout, None)
        report = reporting.Report(
            call.argv,
            dict(call.env) | masking.with_names(call.mask),
            name=call.policy.get("label") or call.name,
            junit=call.junit,
            store=database.location,
        )
        return report.around(lambda: _run(call, database, stdin, stdout, report))


def _run(
    call: RetryCall,
    database: Database,
    stdin: Stdin,
    stdout: Stdout,
    report: "reporting.Report | None",
) -> int:
    work = script = None
    if call.name is not None:
        work = fingerprinting.of_command(call.argv, call.input, database.location, call.env)
        stdin.is_compared = True
        if report:
            report.collect_additions()
    # One that is to undo its steps when it dies must have them to itself.
    elif "RELIQ_RECEIPT" in os.environ and not call.policy.get("undo_on_death"):
        script = enclosing.of_call(database)
    holder = Holder(database, call.lease)
    queue = call.queue or (retries.KEPT_QUEUE if call.keeps else retries.own_queue(holder.token))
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
        is_kept=call.keeps,
        name=call.name,
        fresh=call.fresh,
        from_step=call.from_step,
        has_lock="lock" in call.policy,
        out_of_order=call.out_of_order,
        work=work,
        assume_same=call.assume_same,
        keep_for=call.keep,
        is_told=is_told(call.policy),
        stdout_is_log=stdout.is_log,
        inputs=call.input,
    )
    loop = RetryLoop(database, request, call.retry_if, stdin, stdout, script, report)
    status = loop.run()
    if not loop.is_cut_off:
        _remove_inner_maps(database, loop.message_id)
    if status and not loop.is_cut_off:
        _run_undos(database, loop.message_id)
    if loop.notices:
        telling.send_own(database, loop.notices)
    return status


def _remove_inner_maps(database: Database, message_id: int) -> None:
    with suppress(*STORE_TROUBLE):  # Retention does the same.
        if database.read(callers.has_step_maps, message_id):
            while database.write(expiry.remove_orphans, message_id):
                pass


def _run_undos(database: Database, message_id: int) -> None:
    if database.read(undos.unqueued, [message_id]):
        chores.do_all(database)
    if ids := database.read(undos.left_by_caller, message_id):
        changes.say_undoing(ids)
        inline.run_inline(database, ids)
