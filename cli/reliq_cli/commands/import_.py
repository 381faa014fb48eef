"""`import`."""

from functools import partial

from reliq_cli.arguments.declarations import Call, argument, command
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.changes import write_transfer
from reliq_cli.output.progress import Progress
from reliq_store import lazy

with lazy.imports():
    from reliq_store.admin.transfer import importing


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
    say_if_in_transaction(call, "import")
    with streams.open_input(call.file) as stream, Progress("") as bar:
        on_read = partial(bar.reach, label="checking records")
        on_copy = partial(bar.reach, label="importing records")
        count = importing.import_into(call.db, stream, on_read, on_copy)
    write_transfer("imported {} from {}", count, call.file, as_json=call.json)
