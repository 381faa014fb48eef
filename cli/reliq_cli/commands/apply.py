"""`apply`: the defaults, queues and schedules, from TOML."""

import os
from collections.abc import Callable, Iterator
from typing import Any

from reliq_cli.arguments.declarations import Call, argument, command
from reliq_cli.arguments.options import DRY_RUN, JSON
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import spans, streams
from reliq_store.admin.config import levels, schedule_tables
from reliq_store.admin.config.levels import Difference
from reliq_store.admin.config.parsing import LARGEST_FILE, Config, parse
from reliq_store.admin.config.rendering import (
    option_key,
    render_option,
    render_pair,
    table_name,
    written_form,
)
from reliq_store.admin.config.schedule_tables import ScheduleDifference
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork


class ApplyCall(Call):
    file = argument(
        "FILE", "TOML with [defaults], [queues.NAME] and [schedules.NAME]; - for stdin.", str
    )
    dry_run = DRY_RUN
    json = JSON


@command("apply", examples=("reliq apply queues.toml --dry-run", "reliq apply queues.toml"))
def apply(call: ApplyCall) -> None:
    """Set the defaults, queues and schedules from a TOML file, all or nothing.

    Keys are the options of queue set and schedule set. Each table replaces all the settings of its
    queue or schedule, and one with no table keeps its own. Handlers and commands run in the file's
    folder, or their table's folder. It prints the difference.
    """
    folder = _folder_of(call.file)
    wanted = _read(call.file, folder)
    with open_store(call, create=not call.dry_run) as database:
        if not call.dry_run:
            say_if_in_transaction(call, "apply")
        differences, schedules = _apply(database, wanted, dry_run=call.dry_run)
    if call.json:
        streams.write_json(
            [*map(_difference_document, differences), *map(_schedule_document, schedules)]
        )
    else:
        spans.write(line for each in differences for line in _difference_lines(each, folder))
        spans.write(line for each in schedules for line in _schedule_lines(each))
    if not differences and not schedules:
        streams.say("nothing to change")


def _apply(
    database: Database, wanted: Config, *, dry_run: bool
) -> tuple[list[Difference], list[ScheduleDifference]]:
    def work(change: UnitOfWork) -> tuple[list[Difference], list[ScheduleDifference]]:
        return levels.apply(change, wanted.levels), schedule_tables.apply(change, wanted.schedules)

    if not dry_run:
        return database.write(work)
    if wanted.schedules:  # Only trying them shows all that the queues would refuse.
        return database.dry_run(work)
    return database.read(levels.plan, wanted.levels), []


def _folder_of(path: str) -> str:
    """With its symlinks kept, so that a handler follows one such as `current` to each release."""
    # A stream, such as a shell's `<(...)`, has no folder, so the current one stands in.
    is_stream = path in ("-", "/dev/stdin") or path.startswith(("/dev/fd/", "/proc/self/fd/"))
    folder = "" if is_stream else os.path.dirname(path)
    named = folder if os.path.isabs(folder) else os.path.join(working_folder(), folder)
    logical, real = os.path.normpath(named), os.path.realpath(named)
    # After a symlink, `..` leads elsewhere than the text says.
    return logical if os.path.realpath(logical) == real else real


def _read(path: str, folder: str) -> Config:
    content = streams.read_input(path, LARGEST_FILE)
    try:
        return parse(content, folder)
    except InvalidInput as error:
        raise error.within("stdin" if path == "-" else path) from None


def _difference_lines(difference: Difference, folder: str) -> Iterator[spans.Line]:
    heading = table_name(difference.level)
    return _lines(heading, difference, lambda option, stored: render_option(option, stored, folder))


def _schedule_lines(difference: ScheduleDifference) -> Iterator[spans.Line]:
    return _lines(schedule_tables.heading(difference.name), difference, render_pair)


def _lines(
    heading: str, difference: Difference | ScheduleDifference, render: Callable[[str, Any], str]
) -> Iterator[spans.Line]:
    yield [(f"+ [{heading}]", "bold green") if difference.is_new else (f"  [{heading}]", "bold")]
    for option, (before, after) in difference.options.items():
        for sign, value, style in (("-", before, "red"), ("+", after, "green")):
            if value is not None:
                yield [(f"{sign} {render(option, value)}", style)]


def _schedule_document(difference: ScheduleDifference) -> dict[str, Any]:
    options = {key: {"before": old, "after": new} for key, (old, new) in difference.options.items()}
    return {"schedule": difference.name, "new": difference.is_new, "options": options}


def _difference_document(difference: Difference) -> dict[str, Any]:
    def written(option: str, stored: Any) -> Any:
        return None if stored is None else written_form(option, stored)

    options = {
        option_key(option): {"before": written(option, before), "after": written(option, after)}
        for option, (before, after) in difference.options.items()
    }
    return {"queue": difference.level or None, "new": difference.is_new, "options": options}


COMMANDS = (apply,)
