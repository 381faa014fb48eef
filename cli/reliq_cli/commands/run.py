"""`run`: run a command now, and keep it for retry if it fails."""

from contextlib import suppress
from functools import partial

from reliq_cli.arguments.declarations import OptionGroup, command, option, switch
from reliq_cli.arguments.options import BARE_CMD, TxOption, parse_writable
from reliq_cli.arguments.policies import LABEL, LOCK_OPTIONS, POLICY_OPTIONS, MessageOptions
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.opening import open_store, warn_about_options
from reliq_cli.commands.storing import (
    LEASE,
    StoringOptions,
    for_later,
    has_own_lease,
    stored_command,
    warn_of_unused,
)
from reliq_cli.foreground import stdin as stdins
from reliq_cli.foreground.stdin import Stdin
from reliq_cli.output.streams import complain, say, write_stored_ids
from reliq_cli.process import environment, spawning
from reliq_store import lazy
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput, Unavailable
from reliq_store.model.rows import MessageRow
from reliq_store.model.states import CANCELLED, DEAD, DONE, LOCK_FAULTS, WAITING
from reliq_store.queue.drafts import Draft, Envelope, make_draft
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.foreground import attempt, running
    from reliq_cli.output import job_changes
    from reliq_cli.worker import telling
    from reliq_store.features.alerts import unusual
    from reliq_store.features.calls import foreground as calls
    from reliq_store.features.history import reports as jobs
    from reliq_store.features.transactions import staging
    from reliq_store.queue import claim as claims
    from reliq_store.reports import inspection


class RunCall(StdoutOptions, TxOption, StoringOptions, MessageOptions):
    argv = BARE_CMD
    strict = switch("--strict", "Exit with the command's status even if it is kept for retry.")
    record = switch("--record", "Keep a success too, with its output.")
    later = switch("--later", "Only store it for a worker, and print the id.")
    on_rollback = switch("--on-rollback", "Stage it to run only if the transaction rolls back.")
    no_auto_retry = switch("--no-auto-retry", "If it fails, keep nothing, and give its status.")
    stdin = switch("--stdin", "Read all of stdin first, and store it as the message's body.")
    id_file = option(
        "--id-file", "PATH", "Write the id there if the command is kept.", parse_writable
    )
    lease = LEASE
    policy = OptionGroup([*POLICY_OPTIONS, LABEL, *LOCK_OPTIONS])


@command(
    "run",
    examples=[
        "reliq run curl -fsS https://example.com/deploy-hook",
        "reliq run --later --delay 1h ./sync.sh",
        "reliq run --on-rollback rm -r /srv/new-site",
    ],
)
def run(call: RunCall) -> int:
    """Run a command now; if it fails, keep it for retry.

    The command is recorded before it starts, so it is retried even if the machine goes down.
    If it succeeds, nothing is kept, unless --record. If it fails and will be retried, the exit
    status is 0 and the id is on stderr; a worker does the retries, with this call's variables and
    input. To retry here and now, and get the true status, use reliq retry. Ctrl-C cancels it.

    If it can't start now, because of a delay, a pause, a window, a limit, its group, key or
    lock, it is stored as with --later; --strict then exits 75.
    """
    tx = call.transaction()
    _check_mode(call, tx)
    call.destination()  # Bad options make no store.
    command = stored_command(call, call.argv)
    envelope = call.envelope(call.queue, command)._replace(umask=environment.current_umask())
    body = stdins.read_first() if call.stdin else b""
    stdin, own_input = (stdins.Given(body), b"") if call.stdin else stdins.of_stored_command()
    draft = make_draft(body, call.key, call.group, call.ack_id)
    with open_store(call, create=tx is None, writes=True) as database:
        warn_about_options(database, call.queue, call.policy, has_key=bool(call.key))
        command = environment.with_stdin(database, for_later(call, database, command), own_input)
        envelope = envelope._replace(command=command)
        if not (call.later or call.on_rollback):
            run_now = partial(_run_now, call, database, envelope, draft, stdin)
            if not environment.is_reported():
                return run_now(None)
            report = reporting.Report(call.argv, command.env, name=call.policy.get("label"))
            return report.around(partial(run_now, report))

        if tx is not None and call.on_rollback:
            message_id = database.write(staging.stage_compensation, tx, envelope, draft)
        else:
            (message_id,) = database.write(staging.send, tx, envelope, [[draft]]).ids
        _note_kept(call, message_id, stdin)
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
        stdins.refuse_descriptors(call.argv)
        for_now = {
            "--strict": call.strict,
            "--no-auto-retry": call.no_auto_retry,
            "--capture": call.capture,
            "--stream": call.stream,
            "--lease": has_own_lease(call.lease),
        }
        warn_of_unused(for_now, f"with {'--later' if call.later else '--on-rollback'}")


def _note_kept(call: RunCall, message_id: int, stdin: Stdin | None = None) -> None:
    """With `stdin`, a worker is to run it."""
    if call.id_file:
        with open(call.id_file, "w") as file:
            file.write(f"{message_id}\n")
    if stdin and not stdin.bytes_read and stdin.has_data:
        say("stdin has data that is left for the caller, so a worker gets none; --stdin keeps it")


def _why(database: Database, message_id: int) -> str:
    return database.read(lambda view: inspection.explain(view, view.message(message_id)))


def _run_now(
    call: RunCall,
    database: Database,
    envelope: Envelope,
    draft: Draft,
    stdin: Stdin,
    report: "reporting.Report | None",
) -> int:
    holder = Holder(database, call.lease)
    with attempt.Foreground(database, holder, stdin, call.stdout(), report) as foreground:

        def start(change: UnitOfWork) -> "calls.Started":
            started = calls.start(change, envelope, draft, holder)
            if started.claim:  # A Ctrl-C during this commit must cancel it, not leave it to retry.
                foreground.defer_signals()
            return started

        foreground.prepare()  # The guardian loads its modules while this process loads the rest.
        keeping = running.Keeping(
            call.record, not call.no_auto_retry, hides_failure=not call.strict
        )
        # Other messages' policy services can wait; this lease can't.
        started, policy_requests = database.commit(start)
        if started.claim is None:
            return _left_for_later(call, database, started, stdin)
        ran = running.attempt(foreground, database, holder, started.claim, keeping)
        kept = ran.kept
        if policy_requests := policy_requests + ran.policy_requests:
            database.listener.on_policy_requests(database, policy_requests)
            kept = kept and database.read(lambda view: view.message(started.id))
        is_retried = kept is not None and kept.state not in (DONE, WAITING, DEAD, CANCELLED)
        exits_0_anyway = is_retried and not (call.strict or foreground.signal)
        if exits_0_anyway:
            foreground.withhold_output()
    status = 128 + foreground.signal if foreground.signal else foreground.status
    if started.claim.policy.label:
        _tell_of_job(database, started.claim, kept, has_failed=bool(foreground.status))
    if kept is None:
        if ran.has_lost_input and status:
            complain("it is not kept for retry, as a worker could not be given the same input")
        return status
    _note_kept(call, kept.id, stdin if is_retried else None)
    if kept.state in (DONE, WAITING):
        return int(foreground.has_lost_output)
    assert foreground.last
    tell = say if foreground.signal else complain  # Whoever sent it knows, and may not be reading.
    tell(_fate(database, kept, foreground.last, is_retried=is_retried))
    if kept.state == DEAD and started.claim.policy.notify:
        telling.send_untried(database)
    if exits_0_anyway and foreground.last.cause != spawning.SHORTAGE:
        say("exiting 0 even so; --strict gives its status, and reliq retry retries it here")
        if foreground.stdout.is_result:
            say(f"nothing was written to stdout; reliq output {kept.id} will have the result")
    return 0 if exits_0_anyway else status or 1


def _tell_of_job(
    database: Database, claim: "claims.Claim", kept: MessageRow | None, *, has_failed: bool
) -> None:
    """What differs if it has given up, or a notice that its success was unusual."""
    job, message = str(claim.policy.label), claim.message
    with suppress(*STORE_TROUBLE):
        if has_failed and (kept is None or kept.state == DEAD):
            job_changes.tell_of(database.read(jobs.recorded_changes, job, message))
        elif not has_failed and claim.policy.notify and database.read(unusual.is_latest, job):
            telling.send_untried(database)


def _fate(database: Database, kept: MessageRow, ended: spawning.Exit, *, is_retried: bool) -> str:
    if ended.cause == spawning.SHORTAGE:
        return f"{ended.why_not_started}; kept as message {kept.id} for a worker"
    why = _why(database, kept.id)
    if not is_retried:
        return f"message {kept.id}: {why}"
    failure = (
        f"the command failed with {kept.fault}; " if kept.fault and kept.fault not in why else ""
    )
    return f"{failure}kept as message {kept.id} for a worker: {why}"


def _left_for_later(
    call: RunCall, database: Database, started: "calls.Started", stdin: Stdin
) -> int:
    _note_kept(call, started.id, stdin)
    write_stored_ids([started.id])
    if started.is_duplicate:
        why = f"not run, as message {started.id} has this key"
    else:
        why = f"stored as message {started.id}, and not run now: {_why(database, started.id)}"
        if (message := database.read(lambda view: view.message(started.id))).state == DEAD:
            complain(why)
            if database.read(Snapshot.policy, message).notify:
                telling.send_untried(database)
            return LOCK_FAULTS.get(message.fault, 1)
    if call.strict:
        raise Unavailable(why)
    say(why)
    return 0
