"""`config`: the defaults, queues and schedules, as TOML."""

from itertools import starmap

from reliq_cli.arguments.declarations import Call, command
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.looking import SHOW_SECRETS
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_store.admin.config import document, placeholders, rendering
from reliq_store.storage.unit_of_work import DEFAULTS


class ConfigCall(Call):
    show_secrets = SHOW_SECRETS
    json = JSON


@command("config", examples=("reliq config > queues.toml",))
def config(call: ConfigCall) -> None:
    """Print the defaults, queues and schedules as TOML that apply reads back.

    Secrets are shown as ***, which apply reads as: keep what is stored. To copy the settings to
    another store, give --show-secrets.
    """
    with open_store(call) as database:
        queues, schedules = whole = database.read(document.current)
    if not call.show_secrets:
        queues, schedules = (
            {name: placeholders.hidden(table) for name, table in tables.items()} for tables in whole
        )
        if (queues, schedules) != whole:
            streams.say("secrets are shown as ***; another store needs --show-secrets")
    if call.json:
        scheduled = {"schedules": schedules} if schedules else {}
        streams.write_json({"defaults": queues.pop(DEFAULTS), "queues": queues} | scheduled)
    else:
        tables = document.by_heading(queues, schedules).items()
        streams.write_bytes("\n".join(starmap(rendering.render_table, tables)).encode())
