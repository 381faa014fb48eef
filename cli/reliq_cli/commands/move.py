"""`move`."""

from reliq_cli.arguments.declarations import command, option
from reliq_cli.arguments.options import DRY_RUN, JSON, NOTE, TxOption, parse_count
from reliq_cli.arguments.selectors import ALL, IDS, Selectors
from reliq_cli.commands import CONFLICT
from reliq_cli.commands.looking import queue_names, say_if_no_queue
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output.changes import say_if_new_queue, write_batches
from reliq_store.admin import moving
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import to_selector
from reliq_store.model.text import check_queue


class MoveCall(TxOption, Selectors):
    ids = IDS
    to = option("--to", "QUEUE", "Where they go. Required.", check_queue)
    all = ALL
    limit = option("--limit", "N", "At most this many.", parse_count)
    note = NOTE
    dry_run = DRY_RUN
    json = JSON


@command(
    "move",
    examples=[
        "reliq move 17 --to urgent",
        "reliq move -q mail --state dead --fault smtp:550 --to parked --note 'bad addresses'",
    ],
)
def move(call: MoveCall) -> int:
    """Move messages to another queue, as they are.

    Each keeps its state, fault, id, uid and history, and comes under the new queue's policy.
    Selectors without --state mean every state.

    It prints the ids. If any is running or in a transaction, has its key taken there, or is behind
    such a one in its group, it names it, moves the rest, and exits 4. --json prints one object
    instead, with ids, skipped and dry_run.
    """
    if call.to is None:
        raise InvalidInput("say where to move them", remedy="add --to QUEUE")
    call.require_choice(call.ids, call.all)
    say_if_in_transaction(call, "move")
    with open_store(call, writes=not call.dry_run) as database:
        known = queue_names(database)
        say_if_no_queue(database, call.queue)
        batches = moving.move_selected(
            database,
            to_selector(call.ids, call.selection()),
            call.to,
            limit=call.limit,
            dry_run=call.dry_run,
            note=call.note,
        )
        total = write_batches(batches, "moved", dry_run=call.dry_run, as_json=call.json)
    if total.changed:
        say_if_new_queue(call.to, known, dry_run=call.dry_run)
    return CONFLICT if total.skipped else 0
