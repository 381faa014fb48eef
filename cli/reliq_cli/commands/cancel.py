"""`cancel`."""

from functools import partial

from reliq_cli.arguments.declarations import command, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, NOTE, OUT_OF_ORDER, TxOption
from reliq_cli.arguments.selectors import ALL, IDS, Selectors
from reliq_cli.commands import CONFLICT
from reliq_cli.commands.looking import say_if_no_queue
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output.changes import say_undoing, write_batches
from reliq_cli.output.streams import say
from reliq_store import lazy
from reliq_store.admin import batching
from reliq_store.features.consumers import acks
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Batch, Selector, to_selector
from reliq_store.model.states import DEAD
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork, noted

with lazy.imports():
    from reliq_cli.worker import inline
    from reliq_store.features.calls import callers
    from reliq_store.features.variables import needs
    from reliq_store.reports import wait


class CancelCall(TxOption, Selectors):
    ids = IDS
    all = ALL
    undo = switch("--undo", "Also undo their steps now, last first; exit 1 if an undo fails.")
    worker_env = switch("--worker-env", "With --undo: do without their steps' variables.")
    out_of_order = OUT_OF_ORDER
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

    With --undo it also takes a message that is done, and runs again the undos that have failed.

    It prints the ids. If any is done or in a transaction, it names it, cancels the rest, and
    exits 4. --json prints one object instead, with ids, skipped and dry_run.
    """
    call.require_choice(call.ids, call.all)
    if call.worker_env and not call.undo:
        raise InvalidInput("--worker-env is for --undo", remedy="add that, or drop --worker-env")
    if call.out_of_order and not call.undo:
        raise InvalidInput("--out-of-order is for --undo", remedy="add that, or drop it")
    say_if_in_transaction(call, "cancel")
    given = to_selector(call.ids, call.selection())
    selector = batching.cancel_selector(given)
    operation = noted(partial(_cancel, call=call), call.note)
    with open_store(call, writes=not call.dry_run) as database:
        say_if_no_queue(database, call.queue)
        if call.undo and not call.dry_run:  # Or the undos would wait out a killed caller's lease.
            database.write(callers.expire_exited)
        batches = batching.in_batches(database, selector, operation, dry_run=call.dry_run)
        total = write_batches(batches, "cancelled", dry_run=call.dry_run, as_json=call.json)
        if selector != given:
            _say_if_passed_over(database, given)
        if call.undo and not call.dry_run and (undo_ids := wait.for_undos(database, total.changed)):
            say_undoing(undo_ids)
            if not inline.run_inline(database, undo_ids):
                return 1
    return CONFLICT if total.skipped else 0


def _say_if_passed_over(database: Database, selector: Selector) -> None:
    if any(batching.id_pages(database, selector._replace(states=(DEAD,)))):
        say("dead messages match, and were left as they have finished; --state dead takes them")


def _cancel(change: UnitOfWork, messages: list[MessageRow], *, call: CancelCall) -> Batch:
    batch = acks.cancel(change, messages, undo=call.undo, out_of_order=call.out_of_order)
    if call.worker_env:
        needs.drop_undos_variables(change, batch.changed)
    return batch
