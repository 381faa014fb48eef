"""`export`."""

from reliq_cli.arguments.declarations import Call, command, optional
from reliq_cli.arguments.options import FORCE, JSON
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_cli.output.changes import write_transfer
from reliq_cli.output.progress import Progress
from reliq_store import lazy

with lazy.imports():
    from reliq_store.admin.transfer import exporting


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

    That is settings, messages, history, keys, transactions, sessions, schedules, steps, tasks and
    the log, but no tables of your own.
    """
    if call.file is None or call.file == "-":
        _export_to_stdout(call)
        return
    with open_store(call, silent=True) as database, Progress("exporting records") as bar:
        count = exporting.export_to(database, call.file, bar.reach, replace=call.force)
    write_transfer("exported {} to {}", count, call.file, as_json=call.json)


def _export_to_stdout(call: ExportCall) -> None:
    if call.force:
        streams.say("--force is ignored without FILE")
    if call.json:
        streams.say("--json is ignored without FILE; the export itself is JSON lines")
    with open_store(call) as database, Progress("exporting records") as bar:
        # Even under --quiet: this may be about to replace a good export.
        if not database.backend.exists:
            streams.complain("this export is empty, as there is no store; check --db and RELIQ_DB")
        with exporting.spooled(database, bar.reach) as spool:
            bar.hide()
            while chunk := spool.read(1 << 20):
                streams.write_bytes(chunk)
