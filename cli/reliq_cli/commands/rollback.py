"""`rollback`."""

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import NamesTransaction
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import say
from reliq_store import lazy
from reliq_store.features.transactions.rollback import rollback as roll_back
from reliq_store.model.text import plural
from reliq_store.model.times import parse_duration

with lazy.imports():
    from reliq_cli.worker import inline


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
    reference = call.named_transaction()
    with open_store(call, writes=True) as database:
        ids = database.write(roll_back, reference, after=call.after, if_active=call.if_active)
        if ids and call.run:
            return 0 if inline.run_inline(database, ids) else 1
    if ids:
        say(f"{reference} left {plural(len(ids), 'compensation')} for reliq worker to run")
    return 0
