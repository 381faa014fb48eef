"""prune, backup, export and import."""

from collections.abc import Callable
from typing import BinaryIO

from reliq_cli.arguments.declarations import (
    Call,
    argument,
    command,
    optional,
    switch,
)
from reliq_cli.arguments.options import DRY_RUN, JSON
from reliq_cli.arguments.selectors import (
    ALL,
    IDS,
    Selectors,
)
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.progress import Progress
from reliq_store.admin import prune as pruning
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import plural, quoted
from reliq_store.queries.selection import Selector, count_by
from reliq_store.storage.database import Database

FORCE = switch("--force", "Replace FILE if it exists.")


class PruneCall(Selectors):
    ids = IDS
    all = ALL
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
    only_vacuum = call.vacuum and not call.all and call.selector(call.ids) == Selector()
    chosen = (
        None
        if only_vacuum
        else pruning.prune_selector(call.selector_for_change(call.ids, call.all))
    )
    if not call.dry_run:
        say_if_in_transaction(call, "prune")
    with open_store(call) as database:
        count, skipped = (0, 0) if chosen is None else _prune(call, database, chosen)
        if call.vacuum and not call.dry_run:
            database.backend.vacuum()
    if call.json:
        streams.write_json({"messages": count, "skipped": skipped, "dry_run": call.dry_run})
    elif chosen is not None:
        streams.say(f"{'would prune' if call.dry_run else 'pruned'} {plural(count, 'message')}")
    if skipped:
        raise Conflict(f"{plural(skipped, 'message')} can't be pruned")


def _prune(call: PruneCall, database: Database, chosen: Selector) -> tuple[int, int]:
    skipped = 0
    with Progress("pruning") as bar:
        if bar.is_wanted:
            bar.total = count_by(database, chosen, "state").total()
        for batch in pruning.prune(database, chosen, dry_run=call.dry_run):
            lists_ids = call.dry_run and not call.json
            if batch.skipped or lists_ids:
                bar.hide()
            if lists_ids:
                streams.write_lines(map(str, batch.changed))
            for message_id, reason in batch.skipped:
                streams.complain(f"skipped message {message_id}: {reason}")
            skipped += len(batch.skipped)
            bar.advance(len(batch.changed))
        return bar.done, skipped


class BackupCall(Call):
    file = argument("FILE", "Where to put the copy.", str)
    force = FORCE
    json = JSON


@command(
    "backup", examples=['reliq backup "reliq-$(date +%F).db"', "reliq backup --force nightly.db"]
)
def backup(call: BackupCall) -> None:
    """Copy a SQLite store while others write, and verify the copy.

    The copy is itself a store, with any tables of your own. For PostgreSQL, use export or pg_dump.
    """
    from reliq_store.admin.transfer import backup as copying

    if call.file == "-":
        raise InvalidInput("a backup needs a file", remedy="reliq export writes to stdout")
    with Database.open(call.db, create=False) as database, Progress("copying pages") as bar:
        count = copying.backup(database, call.file, _showing(bar), replace=call.force)
    _report(call, count, "backed up {} to {}, and verified the copy")


class ExportCall(Call):
    file = optional("FILE", "Where to put the export. Default: stdout.", str)
    force = FORCE
    json = JSON


@command(
    "export",
    examples=[
        "reliq export store.jsonl",
        "reliq export | gzip > store.jsonl.gz",
        "reliq export | reliq --db postgresql://db.example.com/jobs import -",
    ],
)
def export(call: ExportCall) -> None:
    """Write the whole store, as it is at one moment, as JSON lines.

    That is settings, messages, history, keys, transactions, sessions, tasks and the log, but no
    tables of your own.
    """
    from reliq_store.admin.transfer import exporting

    if call.file in (None, "-"):
        with (
            open_store(call) as database,
            Progress("exporting records") as bar,
            exporting.spooled(database, _showing(bar)) as spool,
        ):
            bar.hide()
            while chunk := spool.read(1 << 20):
                streams.write_bytes(chunk)
        return
    with Database.open(call.db, create=False) as database, Progress("exporting records") as bar:
        count = exporting.export_to(database, call.file, _showing(bar), replace=call.force)
    _report(call, count, "exported {} to {}")


class ImportCall(Call):
    file = argument("FILE", "What reliq export wrote, or - for stdin.", str)
    json = JSON


@command(
    "import",
    examples=[
        "reliq --db new.db import store.jsonl",
        "gunzip < store.jsonl.gz | reliq --db new.db import -",
    ],
)
def import_(call: ImportCall) -> None:
    """Fill an empty store from an export, all or nothing.

    An export that is truncated, malformed or of a newer version exits 2, and a store that is not
    empty exits 4. An export names commands that workers will run, so import only one you trust.
    """
    from reliq_store.admin.transfer.importing import import_into

    say_if_in_transaction(call, "import")
    with _opened(call.file) as stream, Progress("") as bar:
        steps = (_showing(bar, "checking records"), _showing(bar, "importing records"))
        count = import_into(call.db, stream, *steps)
    _report(call, count, "imported {} from {}")


def _opened(path: str) -> BinaryIO:
    try:
        return streams.standard_input() if path == "-" else open(path, "rb")
    except OSError as error:
        raise InvalidInput(f"can't read {quoted(path)}: {error.strerror}") from None


def _showing(bar: Progress, label: str | None = None) -> Callable[[int, int], None]:
    def show(done: int, total: int) -> None:
        bar.label, bar.total = label or bar.label, total
        bar.advance(done - bar.done)

    return show


def _report(call: BackupCall | ExportCall | ImportCall, count: int, sentence: str) -> None:
    if call.json:
        streams.write_json({"file": call.file, "messages": count})
    else:
        source = "stdin" if call.file == "-" else call.file
        streams.say(sentence.format(plural(count, "message"), source))


COMMANDS = (prune, backup, export, import_)
