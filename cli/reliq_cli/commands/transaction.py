"""`begin`, `commit` and `rollback`."""

from reliq_cli.arguments.declarations import Call, command, option, switch
from reliq_cli.arguments.options import NamesTransaction
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import say, write_lines
from reliq_store.model.text import plural
from reliq_store.model.times import parse_duration, parse_positive_duration
from reliq_store.transactions import tx_rows


def _parse_timeout(text: str) -> float | None:
    return None if text == "never" else parse_positive_duration(text)


IDLE_TIMEOUT = option(
    "--timeout", "DUR|never", "Roll back when idle for this long.", _parse_timeout, default="5m"
)


class BeginCall(Call):
    timeout = IDLE_TIMEOUT


@command(
    "begin",
    examples=["RELIQ_TX=$(reliq begin) && export RELIQ_TX", "tx=$(reliq begin --timeout 1h)"],
)
def begin(call: BeginCall) -> None:
    """Begin a transaction and print its id.

    Give the id to other commands with --tx or RELIQ_TX. Then enqueue, receive, ack, run --later
    and tx sql are staged until reliq commit. A transaction spans processes, survives crashes, and
    holds no database lock while it is open.
    """
    with open_store(call, create=True) as database:
        write_lines([database.write(tx_rows.begin, call.timeout).name])


@command("commit", examples=["reliq commit", "reliq commit tx-12"])
def commit(call: NamesTransaction) -> None:
    """Apply all that a transaction staged, at once.

    It also acknowledges every message that the transaction received. A session goes on with its
    next transaction.

    Committing again exits 0, which is how to learn the result after an exit 6. Exit 5 if the
    transaction expired, was rolled back, or is refused now.
    """
    from reliq_store.transactions.commit import commit

    reference = call.named_transaction()
    with open_store(call) as database:
        commit(database, reference)


class RollbackCall(NamesTransaction):
    after = option("--after", "DUR", "Delay the received messages.", parse_duration, default="0")
    if_active = switch("--if-active", "Exit 0 even if it is already committed.")
    run = switch("--run", "Run its compensations now; exit 1 unless all succeed.")


@command("rollback", examples=["reliq rollback", "trap 'reliq rollback --if-active --run' EXIT"])
def rollback(call: RollbackCall) -> int:
    """Drop all that a transaction staged.

    The messages that it received are ready again, in order, with one attempt spent. Its
    compensations, from run --on-rollback, are queued, last staged first.

    Rolling back again exits 0. Exit 4 if it is already committed.
    """
    from reliq_store.transactions.rollback import rollback

    reference = call.named_transaction()
    with open_store(call) as database:
        ids = database.write(rollback, reference, after=call.after, if_active=call.if_active)
        if ids and call.run:
            from reliq_cli.worker.inline import run_inline

            return 0 if run_inline(database, ids) else 1
    if ids:
        say(f"{reference} left {plural(len(ids), 'compensation')} for reliq worker to run")
    return 0


COMMANDS = (begin, commit, rollback)
