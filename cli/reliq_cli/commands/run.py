"""`run`: run a command now, and keep it for retry if it fails."""

import signal

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import CMD, TxOption, parse_writable
from reliq_cli.arguments.policies import MessageOptions
from reliq_cli.commands.opening import open_store, warn_about_options
from reliq_cli.commands.storing import (
    LEASE,
    StoringOptions,
    has_own_lease,
    read_stdin,
    stored_command,
    warn_of_unused,
)
from reliq_cli.foreground.foreground import Foreground
from reliq_cli.handlers.shell import spawn_for
from reliq_cli.output.streams import complain, outputs_are_joined, say, write_stored_ids
from reliq_cli.process import spawning
from reliq_cli.process.environment import current_umask
from reliq_cli.process.live_output import LiveOutput
from reliq_store import lazy
from reliq_store.features.calls import foreground
from reliq_store.model import outcomes
from reliq_store.model.errors import InvalidInput, RolledBack, Unavailable
from reliq_store.model.outcomes import Outcome
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, WAITING
from reliq_store.queue import holders, leases
from reliq_store.queue.claim import Claim
from reliq_store.queue.drafts import Draft, Envelope, make_draft
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Commit, Database
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_store.features.transactions import staging
    from reliq_store.reports import inspection


class RunCall(TxOption, StoringOptions, MessageOptions):
    argv = CMD
    strict = switch("--strict", "Exit with the command's status even if it is kept for retry.")
    record = switch("--record", "Keep a success too, with its output.")
    later = switch("--later", "Only store it for a worker, and print the id.")
    on_rollback = switch("--on-rollback", "Stage it to run only if the transaction rolls back.")
    no_auto_retry = switch("--no-auto-retry", "If it fails, keep nothing, and give its status.")
    stdin = switch("--stdin", "Store stdin, and give it to every attempt.")
    id_file = option(
        "--id-file", "PATH", "Write the id there if the command is kept.", parse_writable
    )
    lease = LEASE


@command(
    "run",
    examples=[
        "reliq run -- curl -fsS https://example.com/deploy-hook",
        "reliq run --later --delay 1h --env TOKEN -- ./sync.sh",
        "reliq run --on-rollback -- rm -r /srv/new-site",
    ],
)
def run(call: RunCall) -> int:
    """Run a command now; if it fails, keep it for retry.

    The command is recorded before it starts, so it is retried even if the machine goes down.
    Its output passes through. If it succeeds, nothing is kept, unless --record. If it fails and
    will be retried, the exit status is 0 and the id is on stderr; a worker does the retries. To
    retry here and now, and get the true status, use reliq retry. Ctrl-C cancels it.

    If it can't start now, because of a delay, a pause, a window, a limit, its group or its key,
    it is stored as with --later; --strict then exits 75.
    """
    tx = call.transaction()
    _check_mode(call, tx)
    envelope = call.envelope(call.queue, stored_command(call, call.argv))
    envelope = envelope._replace(umask=current_umask())
    draft = make_draft(read_stdin(call.stdin), call.key, call.group, call.ack_id)
    with open_store(call, create=tx is None) as database:
        warn_about_options(database, call.queue, call.policy, has_key=bool(call.key))
        if not (call.later or call.on_rollback):
            return _run_now(call, database, envelope, draft)

        if tx is not None and call.on_rollback:
            message_id = database.write(staging.stage_compensation, tx, envelope, draft)
        else:
            (message_id,) = database.write(staging.send, tx, envelope, [[draft]]).ids
        _write_id_file(call, message_id)
        write_stored_ids([message_id])
    return 0


def _check_mode(call: RunCall, tx: str | None) -> None:
    if call.on_rollback and call.later:
        raise InvalidInput(
            "--on-rollback and --later say different things", remedy="give one of them"
        )
    if tx is None and call.on_rollback:
        raise InvalidInput(
            "--on-rollback needs a transaction", remedy="use reliq atomic or reliq begin"
        )
    if tx is not None and not (call.later or call.on_rollback):
        raise InvalidInput(
            f"a command that has run can't be rolled back with {tx}", remedy="add --later"
        )
    if call.later or call.on_rollback:
        for_now = {
            "--strict": call.strict,
            "--no-auto-retry": call.no_auto_retry,
            "--lease": has_own_lease(call.lease),
        }
        warn_of_unused(for_now, f"with {'--later' if call.later else '--on-rollback'}")


def _write_id_file(call: RunCall, message_id: int) -> None:
    if call.id_file:
        with open(call.id_file, "w") as file:
            file.write(f"{message_id}\n")


def _why(database: Database, message_id: int) -> str:
    return database.read(lambda view: inspection.explain(view, view.message(message_id)))


def _run_now(call: RunCall, database: Database, envelope: Envelope, draft: Draft) -> int:
    holder = Holder(database, call.lease)
    with Foreground(database, holder) as running:

        def start(change: UnitOfWork) -> foreground.Started:
            started = foreground.start(change, envelope, draft, holder)
            if started.claim:  # A Ctrl-C during this commit must cancel it, not leave it to retry.
                running.defer_signals()
            return started

        # Other messages' policy services can wait; this lease can't.
        started, policy_requests = database.commit(start)
        if started.claim is None:
            return _left_for_later(call, database, started)
        ended = _supervise(running, database, started.claim, call)
        outcome = ended.outcome()
        if running.signal:
            outcome = outcome._replace(kind=outcomes.INTERRUPTED, fault=None)
        if running.signal == signal.SIGINT:
            outcome = outcome._replace(kind=outcomes.WITHDRAWN)
        kept, own_requests = _finish(database, holder, started.claim, outcome, call)
    if policy_requests := policy_requests + own_requests:
        database.listener.on_policy_requests(database, policy_requests)
        kept = kept and database.read(lambda view: view.message(started.id))
    if kept and ended.cause == spawning.SHORTAGE:
        return _report_shortage(call, kept, ended)
    if kept and ended.lost_reader and outcome.kind == outcomes.FAILED:
        say(
            "the reader of the command's output left early, which may be why it failed; "
            "send the output to a file, or give --no-auto-retry"
        )
    status = 128 + running.signal if running.signal else ended.status
    if kept is None:
        return status or int(ended.stdout_error is not None)
    if kept.state in (DONE, WAITING):
        _write_id_file(call, kept.id)
        return int(call.record and ended.stdout_error is not None)
    return _report_kept(call, database, kept, outcome, status or 1, bool(running.signal))


def _report_shortage(call: RunCall, kept: MessageRow, ended: spawning.Exit) -> int:
    _write_id_file(call, kept.id)
    complain(f"{ended.why_not_started}; kept as message {kept.id} for a worker")
    return ended.status if call.strict else 0


def _report_kept(
    call: RunCall,
    database: Database,
    kept: MessageRow,
    outcome: Outcome,
    status: int,
    was_signalled: bool,
) -> int:
    _write_id_file(call, kept.id)
    if kept.state in (DEAD, CANCELLED):
        complain(f"message {kept.id}: {_why(database, kept.id)}")
        return status
    why, fault = _why(database, kept.id), outcome.fault or kept.fault
    failure = f"the command failed with {fault}; " if fault and fault not in why else ""
    say(f"{failure}kept as message {kept.id} for a worker: {why}")
    if call.strict or was_signalled:
        return status
    say("exiting 0 even so; --strict gives the command's status, and reliq retry retries it here")
    return 0


def _left_for_later(call: RunCall, database: Database, started: foreground.Started) -> int:
    _write_id_file(call, started.id)
    write_stored_ids([started.id])
    if started.is_duplicate:
        why = f"not run, as message {started.id} has this key"
    else:
        why = f"stored as message {started.id}, and not run now: {_why(database, started.id)}"
        if database.read(lambda view: view.message(started.id)).state == DEAD:
            complain(why)
            return 1
    if call.strict:
        raise Unavailable(why)
    say(why)
    return 0


def _supervise(
    running: Foreground, database: Database, claim: Claim, call: RunCall
) -> spawning.Exit:
    def is_revoked() -> bool:
        return bool(database.read(leases.revoked, [claim.message]))

    def is_own(change: UnitOfWork) -> bool:
        return not leases.revoked(change, [claim.message])

    try:
        spawn = spawn_for(claim, database.location)
    except (InvalidInput, OSError) as error:  # The env file can no longer be read.
        return running.fail_to_start(error)
    # Only one pipe keeps the order of the two streams. But a reply or a record needs them apart.
    is_merged = outputs_are_joined() and not (claim.policy.reply_to or call.record)
    output: spawning.Output = spawning.MERGE_AND_SHOW if is_merged else spawning.KEEP_AND_SHOW
    live = LiveOutput(claim.message, claim.policy.output_limit)
    return running.run(spawn._replace(output=output, folder=None), is_own, is_revoked, live)


def _finish(
    database: Database, holder: Holder, claim: Claim, outcome: Outcome, call: RunCall
) -> Commit[MessageRow | None]:
    def finish(ending: Outcome, *, keep_failure: bool) -> Commit[MessageRow | None]:
        def settle(change: UnitOfWork) -> MessageRow | None:
            if call.record and ending.kind == outcomes.SUCCEEDED:
                kept = next(
                    (each for each, _ in leases.report(change, [(claim.message, ending)])), None
                )
            else:
                kept = foreground.finish(change, claim, ending, keep_failure)
            holders.release(change, holder.token)
            return kept

        return database.commit(settle)

    def write() -> Commit[MessageRow | None]:
        try:
            return finish(outcome, keep_failure=not call.no_auto_retry)
        except RolledBack as refusal:
            return finish(leases.as_rollback(outcome, refusal), keep_failure=True)

    return holder.record(write, f"message {claim.message.id} ran ({outcome.fault or outcome.kind})")


COMMANDS = (run,)
