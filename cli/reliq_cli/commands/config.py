"""`config`: the defaults, queues and schedules, as TOML."""

from reliq_cli.arguments.declarations import Call, command
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import open_store
from reliq_cli.output import streams
from reliq_store.admin.config import levels, rendering, schedule_tables
from reliq_store.storage.unit_of_work import DEFAULTS


class ConfigCall(Call):
    json = JSON


@command("config", examples=("reliq config > queues.toml",))
def config(call: ConfigCall) -> None:
    """Print the defaults, queues and schedules as TOML that apply reads back."""
    with open_store(call) as database:
        queues, schedules = database.read(
            lambda view: (levels.current(view), schedule_tables.current(view))
        )
    if call.json:
        tables = {name: rendering.as_table(level) for name, level in queues.items()}
        scheduled = {"schedules": schedules} if schedules else {}
        streams.write_json({"defaults": tables.pop(DEFAULTS), "queues": tables} | scheduled)
    else:
        rendered = [
            rendering.render_table(schedule_tables.heading(name), table)
            for name, table in schedules.items()
        ]
        streams.write_bytes("\n".join([rendering.render(queues), *rendered]).encode())


COMMANDS = (config,)
