"""What a store holds, read without the export's help."""

import io
import json
from functools import cache

from reliq_store.admin.transfer.exporting import spooled
from reliq_store.admin.transfer.importing import import_into
from reliq_store.model.rows import BODY
from reliq_store.storage.migrations.records import upgraded
from reliq_store.storage.sqlite.backend import SqliteBackend

NOT_CONTENT = {"reliq_meta", "reliq_migrations", "reliq_workers", "reliq_lingering", "reliq_losses"}


def no_progress(done, total):
    pass


def exported(database):
    with spooled(database, no_progress) as spool:
        return spool.read()


def imported(location, data):
    return import_into(location, io.BytesIO(data), no_progress, no_progress)


@cache
def columns_of_tables():
    """From the schema itself, so that a column which the export forgets is noticed."""
    backend = SqliteBackend.stand_in("the schema")
    tables = backend.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    columns = {
        table: [row[1] for row in backend.rows(f"PRAGMA table_info({table})")]
        for (table,) in tables
        if table.startswith("reliq_") and table not in NOT_CONTENT
    }
    backend.close()
    return columns


def contents(database, *, without=()):
    """Every row of every table, and the counters of ids."""
    tables = columns_of_tables()

    def read(view):
        found = {}
        for table in tables.keys() - {"reliq_bodies"}:
            columns = tables[table]
            # Where a body or a first log entry is kept is no part of what the store holds.
            wanted = [
                BODY if (table, c) == ("reliq_messages", "body") else c
                for c in columns
                if c not in (*without, "sender")
            ]
            source = view.sql.log if table == "reliq_journal" else table
            rows = view.sql.rows(f"SELECT {', '.join(wanted)} FROM {source}")
            found[table] = sorted(map(tuple, rows), key=repr)
        numbered = ("reliq_messages", "reliq_transactions", "reliq_journal")
        return found | {"last ids": [view.sql.last_id(table) for table in numbered]}

    return database.read(read)


def records_of(export):
    """As today's. `test_the_sample_store_opens_whole` holds that upgrade to the migrations."""
    header, *records = map(json.loads, export.splitlines())
    today = [new for record in records for new in upgraded(record, header["version"])]
    return sorted(json.dumps(record, sort_keys=True) for record in today)
