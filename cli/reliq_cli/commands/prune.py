"""`prune`."""

from reliq_cli.arguments.declarations import command, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, NOTE
from reliq_cli.arguments.selectors import ALL, IDS, Selectors
from reliq_cli.commands.looking import say_if_no_queue
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.progress import Progress
from reliq_store.admin import prune as pruning
from reliq_store.model.errors import Conflict
from reliq_store.model.selectors import Selector, to_selector
from reliq_store.model.text import plural
from reliq_store.reports import selection
from reliq_store.storage.database import Database


class PruneCall(Selectors):
    ids = IDS
    all = ALL
    note = NOTE
    dry_run = DRY_RUN
    vacuum = switch("--vacuum", "Then shrink the store's file. Writers wait meanwhile.")
    json = JSON


@command(
    "prune",
    examples=[
        "reliq prune --older-than 1d",
        "reliq prune -q mail --state dead --dry-run",
        "reliq prune --all --vacuum",
    ],
)
def prune(call: PruneCall) -> None:
    """Delete finished messages, with their history and log.

    It takes done and cancelled messages, and dead ones only with --state dead. --dry-run prints
    their ids. --vacuum alone deletes nothing.
    """
    only_vacuum = call.vacuum and not (call.ids or call.all or call.has_selector())
    if not only_vacuum:
        call.require_choice(call.ids, call.all)
    selector = pruning.prune_selector(to_selector(call.ids, call.selection()))
    if not call.dry_run:
        say_if_in_transaction(call, "prune")
    elif call.vacuum:
        streams.say("--vacuum is left out of a dry run")
    with open_store(call, writes=not call.dry_run) as database:
        say_if_no_queue(database, call.queue)
        pruned, skipped = (0, 0) if only_vacuum else _prune(call, database, selector)
        if call.vacuum and not call.dry_run:
            database.backend.vacuum()
    if call.json:
        streams.write_json({"messages": pruned, "skipped": skipped, "dry_run": call.dry_run})
    elif not only_vacuum:
        did = "would prune" if call.dry_run else "pruned"
        streams.say(f"{did} {plural(pruned, 'message')}")
    if skipped:
        raise Conflict(f"{plural(skipped, 'message')} can't be pruned")


def _prune(call: PruneCall, database: Database, selector: Selector) -> tuple[int, int]:
    """How many were deleted, and how many were skipped."""
    lists_ids = call.dry_run and not call.json
    pruned = skipped = 0
    with Progress("pruning") as bar:
        if bar.is_wanted:
            bar.total = selection.count_by(database, selector, "state").total()
        for batch in pruning.prune(database, selector, dry_run=call.dry_run, note=call.note):
            if batch.skipped or lists_ids:
                bar.hide()
            if lists_ids:
                streams.write_lines(map(str, batch.changed))
            for message_id, reason in batch.skipped:
                streams.complain(f"skipped message {message_id}: {reason}")
            bar.advance(len(batch.changed))
            pruned, skipped = pruned + len(batch.changed), skipped + len(batch.skipped)
    return pruned, skipped
