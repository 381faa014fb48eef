"""`apply` and `config`: the defaults and the queues, as TOML."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from reliq_cli.arguments.declarations import (
    Call,
    argument,
    command,
)
from reliq_cli.arguments.options import DRY_RUN, JSON
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import spans, streams
from reliq_store.admin.config import levels as settings
from reliq_store.admin.config import parsing, rendering
from reliq_store.admin.config.levels import Difference
from reliq_store.admin.config.rendering import Levels, option_key, render_option, written_form
from reliq_store.model.errors import InvalidInput
from reliq_store.storage.unit_of_work import DEFAULTS


class ApplyCall(Call):
    file = argument("FILE", "TOML with [defaults] and [queues.NAME] tables; - for stdin.", str)
    dry_run = DRY_RUN
    json = JSON


@command("apply", examples=("reliq apply queues.toml --dry-run", "reliq apply queues.toml"))
def apply(call: ApplyCall) -> None:
    """Set the defaults and queues from a TOML file, all or nothing.

    Keys are the options of queue set. Each table replaces all the settings of its queue, and a
    queue with no table keeps its own. Handlers run in the file's folder, or their table's folder.
    It prints the difference.
    """
    folder = _folder_of(call.file)
    wanted = _read(call.file, folder)
    with open_store(call, create=not call.dry_run) as database:
        if call.dry_run:
            differences = database.read(settings.plan, wanted)
        else:
            say_if_in_transaction(call, "apply")
            differences = database.write(settings.apply, wanted)
    if call.json:
        streams.write_json([_difference_document(difference) for difference in differences])
    else:
        spans.write(line for each in differences for line in _difference_lines(each, folder))
    if not differences:
        streams.say("nothing to change")


def _folder_of(path: str) -> str:
    """A stream, such as a shell's `<(...)`, has no folder, so the current one stands in."""
    is_stream = path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    return os.path.realpath("" if is_stream else os.path.dirname(path))


def _read(path: str, folder: str) -> Levels:
    try:
        with nullcontext(streams.standard_input()) if path == "-" else open(path, "rb") as file:
            return parsing.parse(file.read(parsing.LARGEST_FILE + 1), folder)
    except OSError as error:
        raise InvalidInput(
            f"can't read {path}: {error.strerror}", remedy="check the path"
        ) from None
    except InvalidInput as error:
        raise error.within(f"{'stdin' if path == '-' else path}") from None


def _difference_lines(difference: Difference, folder: str) -> Iterator[spans.Line]:
    heading = f"[{rendering.table_name(difference.level)}]"
    yield [(f"+ {heading}", "bold green") if difference.is_new else (f"  {heading}", "bold")]
    for option, (before, after) in difference.options.items():
        for sign, stored, style in (("-", before, "red"), ("+", after, "green")):
            if stored is not None:
                yield [(f"{sign} {render_option(option, stored, folder)}", style)]


def _difference_document(difference: Difference) -> dict[str, Any]:
    def written(option: str, stored: Any) -> Any:
        return None if stored is None else written_form(option, stored)

    options = {
        option_key(option): {"before": written(option, before), "after": written(option, after)}
        for option, (before, after) in difference.options.items()
    }
    return {"queue": difference.level or None, "new": difference.is_new, "options": options}


class ConfigCall(Call):
    json = JSON


@command("config", examples=("reliq config > queues.toml",))
def config(call: ConfigCall) -> None:
    """Print the defaults and queues as TOML that apply reads back."""
    with open_store(call) as database:
        levels = database.read(settings.current)
    if call.json:
        tables = {name: rendering.as_table(level) for name, level in levels.items()}
        streams.write_json({"defaults": tables.pop(DEFAULTS), "queues": tables})
    else:
        streams.write_bytes(rendering.render(levels).encode())


COMMANDS = (apply, config)
