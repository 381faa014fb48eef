"""The defaults, queues and schedules as one TOML file, for the commands. It is not public."""

from reliq_store.admin.config import levels, rendering, schedule_tables
from reliq_store.admin.config.levels import Difference
from reliq_store.admin.config.parsing import LARGEST_FILE, Config, parse
from reliq_store.admin.config.rendering import (
    Levels,
    as_table,
    option_key,
    render_option,
    render_pair,
    table_name,
    written_form,
)
from reliq_store.admin.config.schedule_tables import ScheduleDifference, Table
from reliq_store.admin.config.schedule_tables import heading as schedule_heading
from reliq_store.api.admin import AdminStore
from reliq_store.storage.unit_of_work import UnitOfWork

__all__ = [
    "LARGEST_FILE",
    "Config",
    "Difference",
    "Levels",
    "ScheduleDifference",
    "apply",
    "as_table",
    "current",
    "option_key",
    "parse",
    "render",
    "render_option",
    "render_pair",
    "schedule_heading",
    "table_name",
    "written_form",
]


def current(store: AdminStore) -> tuple[Levels, dict[str, Table]]:
    return store.database.read(lambda view: (levels.current(view), schedule_tables.current(view)))


def render(queues: Levels, schedules: dict[str, Table]) -> str:
    tables = [rendering.render_table(schedule_heading(n), table) for n, table in schedules.items()]
    return "\n".join([rendering.render(queues), *tables])


def apply(
    store: AdminStore, wanted: Config, *, dry_run: bool
) -> tuple[list[Difference], list[ScheduleDifference]]:
    def work(change: UnitOfWork) -> tuple[list[Difference], list[ScheduleDifference]]:
        return levels.apply(change, wanted.levels), schedule_tables.apply(change, wanted.schedules)

    if not dry_run:
        return store.database.write(work)
    if wanted.schedules:  # Only trying them shows all that the queues would refuse.
        return store.database.dry_run(work)
    return store.database.read(levels.plan, wanted.levels), []
