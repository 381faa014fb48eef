"""`prune`."""

from reliq_cli.arguments.declarations import (
    command,
    switch,
)
from reliq_cli.arguments.options import DRY_RUN, JSON, NOTE
from reliq_cli.arguments.selectors import (
    ALL,
    IDS,
    Selectors,
)
from reliq_cli.commands.opening import open_admin, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.progress import Progress
from reliq_store.api.admin import AdminStore, check_prunable
from reliq_store.api.results import PruneResult
from reliq_store.model.errors import Conflict
from reliq_store.model.text import plural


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
        check_prunable(call.selection())
    if not call.dry_run:
        say_if_in_transaction(call, "prune")
    elif call.vacuum:
        streams.say("--vacuum is left out of a dry run")
    result = PruneResult(messages=0, skipped=0, dry_run=call.dry_run)
    with open_admin(call) as store:
        if not only_vacuum:
            result = _prune(call, store)
        if call.vacuum and not call.dry_run:
            store.vacuum()
    if call.json:
        streams.write_json(vars(result))
    elif not only_vacuum:
        did = "would prune" if call.dry_run else "pruned"
        streams.say(f"{did} {plural(result.messages, 'message')}")
    if result.skipped:
        raise Conflict(f"{plural(result.skipped, 'message')} can't be pruned")


def _prune(call: PruneCall, store: AdminStore) -> PruneResult:
    lists_ids = call.dry_run and not call.json

    def show(ids: list[int], skipped: dict[int, str]) -> None:
        if skipped or lists_ids:
            bar.hide()
        if lists_ids:
            streams.write_lines(map(str, ids))
        for message_id, reason in skipped.items():
            streams.complain(f"skipped message {message_id}: {reason}")
        bar.advance(len(ids))

    with Progress("pruning") as bar:
        if bar.is_wanted:
            bar.total = store.count_prunable(call.ids, call.selection())
        return store.prune(
            *call.ids,
            all=call.all,
            dry_run=call.dry_run,
            note=call.note,
            on_batch=show,
            **call.selection(),
        )


COMMANDS = (prune,)
