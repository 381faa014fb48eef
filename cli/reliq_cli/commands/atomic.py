"""`atomic`: run a command inside a transaction."""

import os
from contextlib import suppress

from reliq_cli.arguments.declarations import command, switch
from reliq_cli.arguments.options import CMD, TxOption
from reliq_cli.commands.opening import open_store
from reliq_cli.commands.storing import LEASE, warn_of_unused
from reliq_cli.foreground.foreground import Foreground
from reliq_cli.output.streams import complain, say
from reliq_cli.process import spawning
from reliq_cli.process.spawning import Exit, Spawn
from reliq_store import lazy
from reliq_store.features.transactions import staging, tx_rows
from reliq_store.features.transactions.commit import commit
from reliq_store.features.transactions.rollback import rollback
from reliq_store.model.errors import RolledBack
from reliq_store.model.rows import new_token
from reliq_store.model.text import plural
from reliq_store.model.times import END_OF_TIME, SECOND
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.outages import record_ending
from reliq_store.storage.unit_of_work import UnitOfWork

with lazy.imports():
    from reliq_cli.worker import inline


class AtomicCall(TxOption):
    argv = CMD
    new = switch("--new", "Inside a transaction, start a separate one instead of joining it.")
    lease = LEASE


@command(
    "atomic",
    examples=[
        "reliq atomic -- sh -c 'reliq receive in --raw | reliq enqueue out'",
        "reliq atomic -- ./provision.sh",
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
    outer = None if call.new else call.transaction()
    with open_store(call, create=outer is None) as database:
        return _own(call, database) if outer is None else _join(call, database, outer)


def _spawn(call: AtomicCall, database: Database, tx: tx_rows.TransactionRow) -> Spawn:
    env = {"RELIQ_DB": database.location, "RELIQ_TX": tx.name}
    return Spawn(call.argv, env, stdin=None, output=spawning.INHERIT)


def _failure(ended: Exit) -> str:
    if ended.cause == spawning.SHORTAGE:
        return ended.why_not_started
    if ended.cause == spawning.NOT_STARTED:
        return "its command could not start"
    return f"its command ended with {ended.fault or 'a lost lease'}"


def _own(call: AtomicCall, database: Database) -> int:
    holder = Holder(database, call.lease)
    owner = holder.token
    tx = database.write(tx_rows.begin, call.lease, holder=holder)

    def is_own(change: UnitOfWork) -> bool:
        return tx_rows.load(change, tx.id).finished_at is None

    def roll_back(reason: str) -> list[int]:
        return holder.record(
            lambda: database.write(rollback, tx.name, owner=owner, reason=reason),
            f"{tx.name} is rolling back",
        )

    refusal = None
    with Foreground(database, holder) as running:
        ended = running.run(_spawn(call, database, tx), is_own)
        if ended.status == 0:
            try:
                holder.record(
                    lambda: commit(database, tx.name, owner),
                    f"the command succeeded (reliq commit {tx.name} tells if it took effect)",
                )
                return 0
            except RolledBack as error:
                refusal = error
        compensations = roll_back(_failure(ended))
    if refusal is None:
        tell = complain if ended.cause == spawning.SHORTAGE else say
        tell(f"{tx.name} was rolled back: {_failure(ended)}")
    if compensations:
        say(f"running {plural(len(compensations), 'compensation')}")
        inline.run_inline(database, compensations)
    if refusal:
        raise refusal
    return ended.status


def _join(call: AtomicCall, database: Database, reference: str) -> int:
    token = f"{new_token():x}"
    tx = database.write(staging.join, reference, token)
    enclosing = os.environ.get(tx_rows.NESTED_VARIABLE, "")
    spawn = _spawn(call, database, tx)
    spawn = spawn._replace(
        env={**spawn.env, tx_rows.NESTED_VARIABLE: f"{enclosing} {token}".strip()}
    )
    holder = Holder(database, min(call.lease, (tx.timeout or END_OF_TIME) / SECOND))
    database.write(holder.hold)

    def touch(change: UnitOfWork) -> bool:
        """A command at work in a transaction keeps it from being idle."""
        staging.touch(change, tx.name)
        return True

    with Foreground(database, holder) as running:
        ended = running.run(spawn, touch)
        if ended.status:
            with suppress(RolledBack):
                reason = f"a nested atomic failed: {_failure(ended)}"
                record_ending(lambda: database.write(staging.doom, tx.name, reason), reason)
            say(f"{tx.name} can now only be rolled back: {_failure(ended)}")
        else:
            record_ending(lambda: database.write(staging.leave, tx.name, token), "the command ran")
    return ended.status


COMMANDS = (atomic,)
