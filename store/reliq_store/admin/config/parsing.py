"""Reading settings from TOML: `[defaults]`, `[queues.NAME]` and `[schedules.NAME]` tables."""

import io
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from reliq_store.admin.config import placeholders, schedule_tables
from reliq_store.admin.config.placeholders import Table
from reliq_store.admin.config.rendering import Levels, option_key, table_name, toml_key
from reliq_store.features.schedules.definitions import OWN_OPTIONS, ScheduleChange
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_queue, quoted
from reliq_store.policy.effective import check_level
from reliq_store.policy.settings import SETTINGS, Settings, parse_setting, setting_name
from reliq_store.storage.unit_of_work import DEFAULTS
from reliq_store.tuples import NamedTuple

LARGEST_FILE = 16 << 20


class Config(NamedTuple):
    levels: Levels
    schedules: list[ScheduleChange]


def parse(data: bytes, folder: str, stored: Callable[[str], Table] = lambda heading: {}) -> Config:
    """Handlers and commands run in `folder`, unless the file gives them another.

    `stored` gives the store's table under a heading, for a placeholder to keep a value of.
    """
    document = _load(data)
    if not document:
        raise InvalidInput("it holds no settings", remedy="reliq config shows the form")
    for key in document.keys() - {"defaults", "queues", "schedules"}:
        raise InvalidInput(
            f"{toml_key(key)}: unknown here",
            remedy="use [defaults], [queues.NAME] or [schedules.NAME]",
        )
    levels = {}
    if "defaults" in document:
        levels[DEFAULTS] = _parse_level(DEFAULTS, document["defaults"], folder, stored)
    with _at("queues"):
        tables = _table(document.get("queues", {}))
    for name, table in tables.items():
        with _at("queues"):
            check_queue(name)
        levels[name] = _parse_level(name, table, folder, stored)
    with _at("schedules"):
        tables = _table(document.get("schedules", {}))
    schedules = [_parse_schedule(name, table, folder, stored) for name, table in tables.items()]
    return Config(levels, schedules)


def _load(data: bytes) -> dict[str, Any]:
    if len(data) > LARGEST_FILE:
        raise InvalidInput("it is larger than 16 MiB", remedy="check that it is the right file")
    try:
        return tomllib.loads(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"line {line} is not UTF-8", remedy="save the file as UTF-8") from None
    except ValueError as error:
        hint = '; use plain spaces, and straight quotes round text, as in ttl = "30s"'
        is_value = re.match("Invalid value|Expected newline", str(error))
        raise InvalidInput(f"it is not valid TOML: {error}{hint if is_value else ''}") from None
    except RecursionError:
        raise InvalidInput("it is nested too deeply to be settings") from None


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise error.within(place) from None


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput("this must be a table, headed [defaults] or [queues.NAME]")
    return dict(value)


def _restored(place: str, written: object, stored: Callable[[str], Table]) -> Table:
    with _at(place):
        table = _table(written)
    for key, value in table.items():
        with _at(f"{place}.{toml_key(key)}"):
            table[key] = placeholders.restored(key, value, lambda: stored(place))
    return table


def _parse_level(
    level: str, written: object, folder: str, stored: Callable[[str], Table]
) -> Settings:
    place = table_name(level)
    table = _restored(place, written, stored)
    with _at(f"{place}.folder"):
        folder = _folder(table.pop("folder", folder), folder)
    return _parse_settings(place, table, folder, lambda key: _option(key, table[key], level))


def _parse_schedule(
    name: str, written: object, folder: str, stored: Callable[[str], Table]
) -> ScheduleChange:
    place = schedule_tables.heading(name)
    table = _restored(place, written, stored)
    own = {}
    for key in [key for key in table if key.replace("-", "_") in OWN_OPTIONS]:
        with _at(f"{place}.{key}"):
            option = key.replace("-", "_")
            if option in own:
                raise InvalidInput("it is given twice, in two spellings", remedy="drop one")
            own[option] = schedule_tables.read_value(option, table.pop(key))
    with _at(f"{place}.folder"):
        folder = _folder(own.pop("folder", folder), folder)
    settings = _parse_settings(place, table, folder, lambda key: _schedule_option(key, table[key]))
    with _at(place):
        own |= {"folder": folder} if "command" in own else {}
        change = ScheduleChange(name, own, whole=True, settings=settings)
        change.check()
    return change


def _schedule_option(key: str, value: object) -> str:
    if key.replace("-", "_") in SETTINGS:
        return key.replace("-", "_")
    if isinstance(value, dict):
        raise InvalidInput("a name with a dot needs quotes")
    raise _unknown(key, [*OWN_OPTIONS, *SETTINGS], "schedule set")


def _parse_settings(
    place: str, table: dict[str, Any], folder: str, option_of: Callable[[str], str]
) -> Settings:
    settings = {}
    for key, value in table.items():
        with _at(f"{place}.{toml_key(key)}"):
            option = option_of(key)
            if option in settings:
                raise InvalidInput("it is given twice, in two spellings", remedy="drop one")
            settings[option] = _parse_value(option, value, folder)
    with _at(place):
        check_level(settings)
    return settings


def _option(key: str, value: object, level: str) -> str:
    if key.replace("-", "_") in SETTINGS:
        return setting_name(key, for_queue=level != DEFAULTS)
    if isinstance(value, dict) and level != DEFAULTS:
        raise InvalidInput(f"a name with a dot needs quotes: [{table_name(f'{level}.{key}')}]")
    raise _unknown(key, [*SETTINGS, "folder"], "queue set")


def _unknown(key: str, options: list[str], verb: str) -> InvalidInput:
    close = get_close_matches(key.lower(), map(option_key, options), 1)
    remedy = f"did you mean {close[0]}?" if close else f"reliq {verb} --help lists them"
    return InvalidInput("there is no such option", remedy=remedy)


def _folder(written: object, base: str) -> str:
    if not isinstance(written, str) or not written or "\0" in written:
        raise InvalidInput(f"{quoted(written)} is not the path of a folder")
    return os.path.normpath(os.path.join(base, os.path.expanduser(written)))


def _parse_value(option: str, value: object, folder: str) -> Any:
    setting = SETTINGS[option]
    if not setting.repeatable:
        return _parse_item(option, value, folder)
    items = value if isinstance(value, list) else [value]
    return [_parse_item(option, item, folder)[0] for item in items]


def _parse_item(option: str, item: object, folder: str) -> Any:
    if isinstance(item, dict) and SETTINGS[option].names_handler:
        if item.keys() != {"run", "folder"}:
            raise InvalidInput('write "HANDLER", or { run = "HANDLER", folder = "PATH" }')
        item, folder = item["run"], _folder(item["folder"], folder)
    if not isinstance(item, str | int | float) and option != "delays":
        raise InvalidInput("it takes text or a number here, not a list, a table or a date")
    return parse_setting(option, item, lambda: folder)
