"""`migrate`."""

from reliq_cli.arguments.declarations import Call, command
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import open_store
from reliq_cli.output.streams import say, write_json
from reliq_store.storage.backend import FORMAT


class MigrateCall(Call):
    json = JSON


@command("migrate", examples=["reliq migrate", "reliq migrate --db jobs.db"])
def migrate(call: MigrateCall) -> None:
    """Bring a store from an older release to this one's format, all or nothing.

    The first write does the same. While an older reliq is at work, it waits for up to 30 seconds
    and then exits 75. Older releases can't open the store afterwards, so take a backup first.
    """
    with open_store(call) as database:
        has_migrated = database.migrate()
        if call.json:
            write_json({"format": FORMAT, "migrated": has_migrated})
        elif database.backend.exists and not has_migrated:
            say(f"{database.backend.name} already has format {FORMAT}")
