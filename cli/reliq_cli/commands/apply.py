"""`apply`: the defaults, queues and schedules, from TOML."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from reliq_cli.arguments.declarations import Call, argument, command
from reliq_cli.arguments.options import DRY_RUN, JSON
from reliq_cli.commands.looking import SHOW_SECRETS
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import spans, streams
from reliq_store.admin.config import document, levels, placeholders, schedule_tables
from reliq_store.admin.config.levels import Difference
from reliq_store.admin.config.parsing import LARGEST_FILE, Config, parse
from reliq_store.admin.config.rendering import option_key, render_pair, table_name, written_form
from reliq_store.admin.config.schedule_tables import ScheduleDifference
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import UnitOfWork
from reliq_store.tuples import NamedTuple


class _Change(NamedTuple):
    subject: dict[str, str | None]  # as JSON names it
    heading: str
    is_new: bool
    options: dict[str, tuple[Any, Any]]  # as written, before and after; None if unset
    variables: tuple[Any, Any] = (None, None)  # a schedule's, whose secrets are hidden all over


class ApplyCall(Call):
    file = argument(
        "FILE", "TOML with [defaults], [queues.NAME] and [schedules.NAME]; - for stdin.", str
    )
    dry_run = DRY_RUN
    show_secrets = SHOW_SECRETS
    json = JSON


@command("apply", examples=("reliq apply queues.toml --dry-run", "reliq apply queues.toml"))
def apply(call: ApplyCall) -> None:
    """Set the defaults, queues and schedules from a TOML file, all or nothing.

    Keys are the options of queue set and schedule set. Each table replaces all the settings of its
    queue or schedule, and one with no table keeps its own. Handlers and commands run in the file's
    folder, or their table's folder. It prints the difference. Where config has put *** for a
    secret, the stored one is kept.
    """
    folder = _folder_of(call.file)
    wanted = _read(call, folder)
    with open_store(call, create=not call.dry_run) as database:
        if not call.dry_run:
            say_if_in_transaction(call, "apply")
        differences, schedules = _apply(database, wanted, dry_run=call.dry_run)
    changes = [_as_written(each, None if call.json else folder) for each in differences]
    changes += [
        _Change({"schedule": each.name}, schedule_tables.heading(each.name), *each[1:])
        for each in schedules
    ]
    shown = changes if call.show_secrets else map(_hidden, changes)
    if call.json:
        streams.write_json(list(map(_document, shown)))
    else:
        spans.write(line for each in shown for line in _lines(each))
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


def _read(call: ApplyCall, folder: str) -> Config:
    @cache
    def stored() -> document.Tables:
        with open_store(call, silent=True) as database:
            return document.by_heading(*database.read(document.current))

    content = streams.read_input(call.file, LARGEST_FILE)
    try:
        return parse(content, folder, lambda heading: stored().get(heading, {}))
    except InvalidInput as error:
        raise error.within("stdin" if call.file == "-" else call.file) from None


def _as_written(difference: Difference, usual_folder: str | None) -> _Change:
    def written(option: str, stored: Any) -> Any:
        return None if stored is None else written_form(option, stored, usual_folder)

    options = {
        option_key(option): (written(option, before), written(option, after))
        for option, (before, after) in difference.options.items()
    }
    level = difference.level
    return _Change({"queue": level or None}, table_name(level), difference.is_new, options)


def _hidden(change: _Change) -> _Change:
    pairs = {"env": change.variables} | change.options
    before, after = (
        placeholders.hidden({key: pair[side] for key, pair in pairs.items()}) for side in (0, 1)
    )
    return change._replace(options={key: (before[key], after[key]) for key in change.options})


def _lines(change: _Change) -> Iterator[spans.Line]:
    heading = change.heading
    yield [(f"+ [{heading}]", "bold green") if change.is_new else (f"  [{heading}]", "bold")]
    for key, (before, after) in change.options.items():
        for sign, value, style in (("-", before, "red"), ("+", after, "green")):
            if value is not None:
                yield [(f"{sign} {render_pair(key, value)}", style)]


def _document(change: _Change) -> dict[str, Any]:
    options = {key: {"before": old, "after": new} for key, (old, new) in change.options.items()}
    return {**change.subject, "new": change.is_new, "options": options}
