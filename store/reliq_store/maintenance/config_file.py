"""Settings as TOML: a `[defaults]` table, and a `[queues.NAME]` table for each queue."""

import io
import json
import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from reliq_store.change import DEFAULTS
from reliq_store.errors import InvalidInput
from reliq_store.policy.effective import check_level
from reliq_store.policy.settings import (
    SETTINGS,
    Settings,
    parse_setting,
    setting_name,
    show_setting,
)
from reliq_store.text import check_queue, quoted, storable

# The settings of each queue by its name, and under DEFAULTS, the store's.
Levels = dict[str, Settings]

LARGEST_FILE = 16 << 20


def parse(data: bytes, folder: str) -> Levels:
    """Handlers run in `folder`, unless the file gives them another."""
    document = _load(data)
    if not document:
        raise InvalidInput("it holds no settings; reliq config shows the form")
    for key in document.keys() - {"defaults", "queues"}:
        raise InvalidInput(f"{_key(key)}: unknown here; use [defaults] or [queues.NAME]")
    levels = {}
    if "defaults" in document:
        levels[DEFAULTS] = _parse_level(DEFAULTS, document["defaults"], folder)
    with _at("queues"):
        tables = _table(document.get("queues", {}))
    for name, table in tables.items():
        with _at("queues"):
            check_queue(name)
        levels[name] = _parse_level(name, table, folder)
    return levels


def _load(data: bytes) -> dict[str, Any]:
    if len(data) > LARGEST_FILE:
        raise InvalidInput("it is larger than 16 MiB; check that it is the right file")
    try:
        return tomllib.loads(io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"line {line} is not UTF-8; save the file as UTF-8") from None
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
        raise InvalidInput(f"{place}: {error}") from None


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidInput("this must be a table, headed [defaults] or [queues.NAME]")
    return dict(value)


def _parse_level(level: str, written: object, folder: str) -> Settings:
    place = table_name(level)
    with _at(place):
        table = _table(written)
    with _at(f"{place}.folder"):
        folder = _folder(table.pop("folder", folder), folder)
    settings = {}
    for key, value in table.items():
        with _at(f"{place}.{_key(key)}"):
            option = _option(key, value, level)
            if option in settings:
                raise InvalidInput("it is given twice, in two spellings; drop one")
            settings[option] = _parse_value(option, value, folder)
    with _at(place):
        check_level(settings)
    return settings


def _option(key: str, value: object, level: str) -> str:
    if key.replace("-", "_") in SETTINGS:
        return setting_name(key, for_queue=level != DEFAULTS)
    if isinstance(value, dict) and level != DEFAULTS:
        raise InvalidInput(f"a name with a dot needs quotes: [{table_name(f'{level}.{key}')}]")
    close = get_close_matches(key.lower(), [*map(option_key, SETTINGS), "folder"], 1)
    remedy = f"did you mean {close[0]}?" if close else "reliq queue set --help lists them"
    raise InvalidInput(f"there is no such option; {remedy}")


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


def render(levels: Levels) -> str:
    """TOML that `parse` reads back as the same settings, wherever the file is kept."""
    return "\n".join(_render_level(name, settings) for name, settings in levels.items())


def _render_level(level: str, settings: Settings) -> str:
    lines = [f"{key} = {_value(value)}" for key, value in as_table(settings).items()]
    return "".join(line + "\n" for line in [f"[{table_name(level)}]", *lines])


def as_table(settings: Settings) -> dict[str, Any]:
    """One level as the file has it, under the folder that most of its handlers share."""
    options = [option for option in SETTINGS if option in settings]
    folders = Counter(f for option in options for _, f in _handlers(option, settings[option]))
    for folder in folders:
        if storable(folder) != folder:
            raise InvalidInput(f"TOML can't hold the folder {quoted(folder)}; rename it in UTF-8")
    usual = max(folders, key=folders.__getitem__, default=None)
    table = {option_key(o): written_form(o, settings[o], usual) for o in options}
    return table if usual is None else {"folder": usual} | table


def _handlers(option: str, stored: Any) -> list[list[str]]:
    if not SETTINGS[option].names_handler:
        return []
    return list(stored) if SETTINGS[option].repeatable else [stored]


def render_option(option: str, stored: Any, usual_folder: str | None) -> str:
    return f"{option_key(option)} = {_value(written_form(option, stored, usual_folder))}"


def written_form(option: str, stored: Any, usual_folder: str | None = None) -> Any:
    """A stored value as the file has it. A handler names its folder unless that is the usual."""
    if handlers := _handlers(option, stored):
        written = [
            run if folder == usual_folder else {"run": run, "folder": folder}
            for run, folder in handlers
        ]
        return written if SETTINGS[option].repeatable else written[0]
    return show_setting(option, stored)


def option_key(option: str) -> str:
    return option.replace("_", "-")


def table_name(level: str) -> str:
    return "defaults" if level == DEFAULTS else f"queues.{_key(level)}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[-\w]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_value(item)}' for key, item in value.items())} }}"
    # JSON's scalars are TOML's too, once every character that a terminal would act on is escaped.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)
