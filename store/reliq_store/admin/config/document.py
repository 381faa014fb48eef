"""All of a store's settings, as the tables of its file."""

from reliq_store.admin.config import levels, rendering, schedule_tables
from reliq_store.admin.config.placeholders import Table
from reliq_store.storage.unit_of_work import Snapshot

Tables = dict[str, Table]


def current(view: Snapshot) -> tuple[Tables, Tables]:
    """Those of the defaults and the queues, and those of the schedules, by name."""
    queues = {name: rendering.as_table(level) for name, level in levels.current(view).items()}
    return queues, schedule_tables.current(view)


def by_heading(queues: Tables, schedules: Tables) -> Tables:
    headed = {rendering.table_name(name): table for name, table in queues.items()}
    return headed | {schedule_tables.heading(name): table for name, table in schedules.items()}
