"""`atomic`: run a command inside a transaction."""

import os
from contextlib import nullcontext, suppress

from reliq_cli.arguments.declarations import command, switch
from reliq_cli.arguments.options import CMD, TxOption
from reliq_cli.commands.attempting import StdoutOptions
from reliq_cli.commands.opening import open_store
from reliq_cli.commands.storing import LEASE, MaskOption, warn_of_unused
from reliq_cli.foreground.attempt import Foreground, Terms
from reliq_cli.foreground.stdin import Stdin
from reliq_cli.output.streams import complain, say
from reliq_cli.process import masking, spawning
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store import lazy
from reliq_store.features.transactions import staging, tx_rows
from reliq_store.features.transactions.commit import commit
from reliq_store.features.transactions.rollback import rollback
from reliq_store.model.errors import RolledBack
from reliq_store.model.rows import new_token
from reliq_store.model.text import plural
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.queue import holders
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_cli.worker import inline


class AtomicCall(StdoutOptions, MaskOption, TxOption):
    argv = CMD
    new = switch("--new", "Inside a transaction, start a separate one instead of joining it.")
    lease = LEASE


@command(
    "atomic",
    examples=[
        "reliq atomic -- ./provision.sh",
        "reliq atomic -- bash -o pipefail -c 'reliq receive in --raw | reliq enqueue out'",
    ],
)
def atomic(call: AtomicCall) -> int:
    """Run a command in a transaction: all of it, or none.

    The command gets RELIQ_TX. If it exits 0 the transaction commits; otherwise it rolls back,
    its compensations run at once, and the command's status is passed on. If reliq is killed, the
    command dies with it, and the rollback follows after --lease.

    Inside another transaction it joins that one, and a failure dooms it.
    """
    warn_of_unused({"--tx": call.new and call.tx}, "with --new")
    call.destination()  # Bad options make no store.
    outer = None if call.new else call.transaction()
    with open_store(call, create=outer is None, writes=True) as database:
        return _own(call, database) if outer is None else _join(call, database, outer)


def _spawn(call: AtomicCall, database: Database, tx: tx_rows.TransactionRow) -> Spawn:
    env = {"RELIQ_DB": database.location, "RELIQ_TX": tx.name}
    return Spawn(call.argv, env | masking.with_names(call.mask), output=spawning.INHERIT)


def _failure(ended: Exit) -> str:
    if ended.cause == spawning.SHORTAGE:
        return ended.why_not_started
    if ended.cause == spawning.NOT_STARTED:
        return "its command could not start"
    return f"its command ended with {ended.fault or 'a lost lease'}"


def _own(call: AtomicCall, database: Database) -> int:
    holder, refusal = Holder(database, call.lease), None
    with Foreground(database, holder, Stdin(), call.stdout()) as foreground:
        foreground.prepare()
        tx = database.write(tx_rows.begin, call.lease, holder=holder)
        terms = Terms(is_own=lambda change: tx_rows.load(change, tx.id).finished_at is None)
        ended = foreground.attempt(lambda: _spawn(call, database, tx), terms).ended
        if ended.status == 0:
            try:
                foreground.record(
                    lambda: commit(database, tx.name, holder.token),
                    f"the command succeeded (reliq commit {tx.name} tells if it took effect)",
                )
            except RolledBack as error:
                refusal = error
                if call.capture:
                    foreground.withhold_output()
        if ended.status or refusal:
            compensations = foreground.record(
                lambda: database.write(
                    rollback, tx.name, owner=holder.token, reason=_failure(ended)
                ),
                f"{tx.name} is rolling back",
            )
    if ended.status:
        tell = complain if ended.cause == spawning.SHORTAGE else say
        tell(f"{tx.name} was rolled back: {_failure(ended)}")
    if (ended.status or refusal) and compensations:
        say(f"running {plural(len(compensations), 'compensation')}")
        inline.run_inline(database, compensations)
    if refusal:
        raise refusal
    return foreground.status


def _join(call: AtomicCall, database: Database, reference: str) -> int:
    token = f"{new_token():x}"

    def join(change: UnitOfWork) -> tuple[tx_rows.TransactionRow, Holder]:
        tx = staging.join(change, reference, token)
        holder = Holder(database, min(call.lease, (tx.timeout or END_OF_TIME) / SECOND))
        holder.hold(change)
        return tx, holder

    def touch(change: UnitOfWork) -> bool:
        """A command at work in a transaction keeps it from being idle."""
        staging.touch(change, tx.name)
        return True

    def leave(change: UnitOfWork) -> None:
        holders.release(change, holder.token)
        if ended.status:
            staging.doom(change, tx.name, f"a nested atomic failed: {_failure(ended)}")
        else:
            staging.leave(change, tx.name, token)

    tx, holder = database.write(join)
    spawn = _spawn(call, database, tx)
    nested = f"{os.environ.get(tx_rows.NESTED_VARIABLE, '')} {token}".strip()
    spawn = spawn._replace(env={**spawn.env, tx_rows.NESTED_VARIABLE: nested})
    with Foreground(database, holder, Stdin(), call.stdout()) as foreground:
        ended = foreground.attempt(lambda: spawn, Terms(is_own=touch)).ended
        with suppress(RolledBack) if ended.status else nullcontext():
            foreground.record(lambda: database.write(leave), "the command ran")
    if ended.status:
        say(f"{tx.name} can now only be rolled back: {_failure(ended)}")
    return foreground.status
