"""`config`: the defaults, queues and schedules, as TOML."""

from reliq_cli.arguments.declarations import (
    Call,
    command,
)
from reliq_cli.arguments.options import JSON
from reliq_cli.commands.opening import open_admin
from reliq_cli.output import streams
from reliq_store.api import config as settings
from reliq_store.api.admin import DEFAULTS


class ConfigCall(Call):
    json = JSON


@command("config", examples=("reliq config > queues.toml",))
def config(call: ConfigCall) -> None:
    """Print the defaults, queues and schedules as TOML that apply reads back."""
    with open_admin(call) as store:
        levels, schedules = settings.current(store)
    if call.json:
        tables = {name: settings.as_table(level) for name, level in levels.items()}
        scheduled = {"schedules": schedules} if schedules else {}
        streams.write_json({"defaults": tables.pop(DEFAULTS), "queues": tables} | scheduled)
    else:
        streams.write_bytes(settings.render(levels, schedules).encode())


COMMANDS = (config,)
