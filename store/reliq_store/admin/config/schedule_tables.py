"""Schedules as `[schedules.NAME]` tables, and what applying some would change."""

import base64
import json
import os
from typing import Any

from reliq_store.admin.config import rendering
from reliq_store.admin.config.rendering import option_key
from reliq_store.features.schedules import admin, schedule_rows
from reliq_store.features.schedules.definitions import ScheduleChange, Stored
from reliq_store.features.schedules.model import PINGS, Definition
from reliq_store.model.errors import InvalidInput
from reliq_store.model.times import SECOND, format_duration
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

Table = dict[str, Any]

_RULES = ("overlap", "missed", "spread", "late_after", "alert_to", *PINGS, "queue")


class ScheduleDifference(NamedTuple):
    name: str
    is_new: bool
    options: dict[str, tuple[Any, Any]]  # as written, before and after; None if unset
    variables: tuple[Any, Any]  # likewise, changed or not: their values may be in other options


def heading(name: str) -> str:
    return f"schedules.{rendering.toml_key(name)}"


def current(view: Snapshot) -> dict[str, Table]:
    every = schedule_rows.select(view, "TRUE ORDER BY name")
    return {schedule.name: as_table(admin.stored(view, schedule)) for schedule in every}


def as_table(stored: Stored) -> Table:
    definition, command = stored.definition, stored.definition.stored_command()
    table: Table = {"when": definition.recurrence, "tz": definition.tz}
    for field in _RULES:
        if (value := getattr(definition, field)) != Definition._field_defaults[field]:
            table[field] = format_duration(value / SECOND) if isinstance(value, int) else value
    if command:
        table |= {
            "command": [_written(word) for word in command.argv],
            "folder": _written(command.folder),
            "env": {name: _written(value) for name, value in command.env.items()},
            "env_file": command.env_file and _written(command.env_file),
            "host": command.host,
            "any_host": command.host is None or None,
            "umask": None if definition.umask is None else f"{definition.umask:03o}",
        }
    table["stdin" if command else "body"] = _written(stored.body) if stored.body else None
    for option, value in json.loads(definition.options).items():
        table[option] = rendering.written_form(option, value, command and command.folder)
    return {option_key(key): value for key, value in table.items() if value is not None}


def _written(value: str | bytes) -> str | dict[str, str]:
    data = os.fsencode(value)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def read_value(option: str, written: Any) -> Any:
    """One of a schedule's own options, as `ScheduleChange` takes it."""
    if option == "umask" and isinstance(written, str) and written and not written.strip("01234567"):
        return int(written, 8)
    if option == "command" and isinstance(written, list):
        return [_read_text(word) for word in written]
    if option == "env" and isinstance(written, dict):
        return {name: _read_text(value) for name, value in written.items()}
    return _read_text(written)


def _read_text(written: Any) -> Any:
    if not (isinstance(written, dict) and list(written) == ["base64"]):
        return written
    try:
        return os.fsdecode(base64.b64decode(written["base64"], validate=True))
    except (ValueError, TypeError):
        raise InvalidInput("it is not base64") from None


def plan(view: Snapshot, wanted: list[ScheduleChange]) -> list[ScheduleDifference]:
    differences = []
    for change in wanted:
        found = schedule_rows.select(view, "name = ?", (change.name,))
        stored = admin.stored(view, found[0]) if found else None
        result = change.applied_to(stored)
        before, after = as_table(stored) if stored else {}, as_table(result)
        pairs = {key: (before.get(key), after.get(key)) for key in before | after}
        if changed := {key: (old, new) for key, (old, new) in pairs.items() if old != new}:
            variables = pairs.get("env", (None, None))
            differences.append(ScheduleDifference(change.name, stored is None, changed, variables))
    return differences


def apply(change: UnitOfWork, wanted: list[ScheduleChange]) -> list[ScheduleDifference]:
    change.sql.lock(["settings"])
    differences = plan(change, wanted)
    for each in wanted:
        try:
            admin.configure(change, each)
        except InvalidInput as error:
            raise error.within(heading(each.name)) from None
    return differences
