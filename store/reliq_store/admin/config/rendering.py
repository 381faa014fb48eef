"""Writing settings as TOML: a `[defaults]` table, and a `[queues.NAME]` table for each queue."""

import json
import re
from collections import Counter
from itertools import starmap
from typing import Any

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted, storable
from reliq_store.policy.settings import SETTINGS, Settings, show_setting
from reliq_store.storage.unit_of_work import DEFAULTS

# The settings of each queue by its name, and under DEFAULTS, the store's.
Levels = dict[str, Settings]


def render_table(heading: str, table: dict[str, Any]) -> str:
    return "".join(line + "\n" for line in [f"[{heading}]", *starmap(render_pair, table.items())])


def render_pair(key: str, value: object) -> str:
    return f"{toml_key(key)} = {_value(value)}"


def as_table(settings: Settings) -> dict[str, Any]:
    """One level as the file has it, under the folder that most of its handlers share."""
    options = [option for option in SETTINGS if option in settings]
    folders = Counter(f for option in options for _, f in _handlers(option, settings[option]))
    for folder in folders:
        if storable(folder) != folder:
            raise InvalidInput(
                f"TOML can't hold the folder {quoted(folder)}", remedy="rename it in UTF-8"
            )
    usual = max(folders, key=folders.__getitem__, default=None)
    table = {option_key(o): written_form(o, settings[o], usual) for o in options}
    return table if usual is None else {"folder": usual} | table


def _handlers(option: str, stored: Any) -> list[list[str]]:
    if not SETTINGS[option].names_handler:
        return []
    return list(stored) if SETTINGS[option].repeatable else [stored]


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
    return "defaults" if level == DEFAULTS else f"queues.{toml_key(level)}"


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[-\w]+", name, re.ASCII) else _value(name)


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(starmap(render_pair, value.items()))} }}"
    # JSON's scalars are TOML's too, once every character that a terminal would act on is escaped.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)
