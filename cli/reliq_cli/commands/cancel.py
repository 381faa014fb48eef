"""`cancel`."""

from reliq_cli.arguments.declarations import command, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, NOTE, TxOption
from reliq_cli.arguments.selectors import ALL, IDS, Selectors
from reliq_cli.commands import CONFLICT
from reliq_cli.commands.opening import open_admin, say_if_in_transaction
from reliq_cli.output.changes import say_undoing, write_batches
from reliq_store import lazy

with lazy.imports():
    from reliq_cli.worker import inline


class CancelCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    undo = switch("--undo", "Also undo their steps now, last first; exit 1 if an undo fails.")
    note = NOTE
    dry_run = DRY_RUN
    json = JSON


@command(
    "cancel", examples=["reliq cancel 17", "reliq cancel -q mail --state dead --older-than 30d"]
)
def cancel(call: CancelCall) -> int:
    """Cancel messages, and stop their running handlers.

    Selectors without --state, and --all, mean the unfinished ones. Given ids or --state dead, it
    also dismisses dead messages. reliq replay brings a cancelled message back.

    It prints the ids. If any is done or in a transaction, it names it, cancels the rest, and
    exits 4. --json prints one object instead, with ids, skipped and dry_run.
    """
    call.require_choice(call.ids, call.all)
    say_if_in_transaction(call, "cancel")
    with open_admin(call) as store:
        batches = store.cancel_many(
            call.ids, call.selection(), dry_run=call.dry_run, note=call.note, undo=call.undo
        )
        total = write_batches(batches, "cancelled", dry_run=call.dry_run, as_json=call.json)
        if call.undo and not call.dry_run and (undo_ids := store.await_undos(total.changed)):
            say_undoing(undo_ids)
            if not inline.run_inline(store.database, undo_ids):
                return 1
    return CONFLICT if total.skipped else 0


COMMANDS = (cancel,)
