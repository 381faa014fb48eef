"""Stores as older releases left them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg

from reliq_store.storage import migrations

SAMPLES = Path(__file__).parents[1] / "stores"
# 0.2 added its tables at its first write, and left the label at 1 until something needed 2.
WRITTEN_BY_0_2 = "format-1, written to by 0.2"


def outside(location, *statements):
    """Commits the statements on a connection that is not reliq's. Returns the last one's rows."""
    connect = psycopg.connect if "://" in location else sqlite3.connect
    with closing(connect(location)) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        rows = cursor.fetchall() if cursor.description else []
        connection.commit()
    return rows


def restore(location, sample="half-done-2"):
    name = sample.partition(",")[0]
    scripts = migrations.scripts("postgres" if "://" in location else "sqlite")
    if "://" in location:
        tables = [each for number in range(1, int(name[-1]) + 1) for each in scripts[number]]
        rows = (SAMPLES / f"{name}.sql").read_bytes().decode()
        outside(location, ";".join(tables), "TRUNCATE reliq_meta, reliq_queues", rows)
    else:
        shutil.copyfile(SAMPLES / f"{name}.db", location)
        outside(location, "PRAGMA journal_mode = WAL")
    if sample == WRITTEN_BY_0_2:
        outside(location, *scripts[2])


def format_of(location):
    return int(outside(location, "SELECT value FROM reliq_meta WHERE name = 'format'")[0][0])


def snapshot(location):
    """Every table, with its rows."""
    names = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if "://" in location:
        names = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
    return {
        table: sorted(outside(location, f"SELECT * FROM {table}"), key=repr)
        for (table,) in outside(location, names)
    }
