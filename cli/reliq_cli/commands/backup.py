"""`backup`."""

from reliq_cli.arguments.declarations import Call, argument, command
from reliq_cli.arguments.options import FORCE, JSON
from reliq_cli.commands.opening import open_store
from reliq_cli.output.changes import write_transfer
from reliq_cli.output.progress import Progress
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput

with lazy.imports():
    from reliq_store.admin.transfer import backup as backups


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
    if call.file == "-":
        raise InvalidInput("a backup needs a file", remedy="reliq export writes to stdout")
    with open_store(call, silent=True) as database, Progress("copying pages") as bar:
        count = backups.backup(database, call.file, bar.reach, replace=call.force)
    write_transfer("backed up {} to {}, and verified the copy", count, call.file, as_json=call.json)
