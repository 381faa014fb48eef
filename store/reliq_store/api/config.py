"""The defaults and the queues as one TOML file, for the commands. It is not public."""

from reliq_store.admin.config import levels
from reliq_store.admin.config.levels import Difference
from reliq_store.admin.config.parsing import LARGEST_FILE, parse
from reliq_store.admin.config.rendering import (
    Levels,
    as_table,
    option_key,
    render,
    render_option,
    table_name,
    written_form,
)
from reliq_store.api.admin import AdminStore

__all__ = [
    "LARGEST_FILE",
    "Difference",
    "Levels",
    "apply",
    "as_table",
    "current",
    "option_key",
    "parse",
    "render",
    "render_option",
    "table_name",
    "written_form",
]


def current(store: AdminStore) -> Levels:
    return store.database.read(levels.current)


def apply(store: AdminStore, wanted: Levels, *, dry_run: bool) -> list[Difference]:
    if dry_run:
        return store.database.read(levels.plan, wanted)
    return store.database.write(levels.apply, wanted)
