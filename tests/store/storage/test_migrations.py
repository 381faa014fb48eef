"""The migrations: what they build, and that nothing can leave one half done."""

import hashlib
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reliq_store.storage import migrations, schema
from reliq_store.storage.backend import MIGRATIONS
from reliq_store.storage.database import Database
from reliq_store.storage.postgres import dialect as postgres
from reliq_store.storage.sqlite import dialect as sqlite

KILLED_MIGRATION = Path(__file__).parents[2] / "support" / "killed_migration.py"
ON_POSTGRES = """
    SELECT table_name, column_name || ' ' || data_type || ' ' || is_nullable || ' '
                       || coalesce(column_default, '') || coalesce(collation_name, '')
    FROM information_schema.columns WHERE table_schema = current_schema()
    UNION SELECT indexname, replace(indexdef, schemaname, '') FROM pg_indexes
    WHERE schemaname = current_schema()
    UNION SELECT viewname, definition FROM pg_views WHERE schemaname = current_schema()"""
ON_SQLITE = """
    SELECT made.name,
           col.name || ' ' || col.type || ' ' || "notnull" || pk || coalesce(dflt_value, '')
    FROM sqlite_master AS made, pragma_table_info(made.name) AS col WHERE made.type = 'table'
    UNION SELECT name, sql FROM sqlite_master WHERE type IN ('index', 'view')"""


def built_by(location, *scripts):
    """Every column, index and view, after running any scripts."""
    is_url = "://" in location
    with closing(psycopg.connect(location) if is_url else sqlite3.connect(location)) as connection:
        for script in scripts:
            (connection.execute if is_url else connection.executescript)(script)
        rows = connection.execute(ON_POSTGRES if is_url else ON_SQLITE).fetchall()
    return {(name, " ".join(str(text).split())) for name, text in rows if "migrations" not in name}


@pytest.fixture
def elsewhere(location, request, tmp_path):
    """A second new store on the same backend."""
    if "://" in location:
        return request.getfixturevalue("postgres_cluster").new_store()
    return str(tmp_path / "elsewhere.db")


def test_the_migrations_build_the_schema_as_it_is_stated(location, elsewhere):
    Database.open(location).close()
    stated = schema.SCHEMA.format_map(sqlite.TYPES)
    if "://" in location:
        stated = schema.SCHEMA.format_map(postgres.TYPES).replace(" TEXT", ' TEXT COLLATE "C"')
    beyond_the_schema = re.compile("reliq_view_|reliq_journal_commits|reliq_journal xact ")
    built = {row for row in built_by(location) if not beyond_the_schema.match(" ".join(row))}
    assert built == built_by(elsewhere, stated)


def test_the_first_migration_is_the_releases(old, location, elsewhere):
    old("enqueue", "q", "x")
    first = migrations.scripts("postgres" if "://" in location else "sqlite")["format_1"]
    assert built_by(elsewhere, ";\n".join(first)) == built_by(location)


@pytest.mark.parametrize(
    ("backend", "name", "digest"),
    [
        ("sqlite", "0001_format_1.sql", "801bfa59af8586fb"),
        ("postgres", "0001_format_1.sql", "d29a805a4dd130af"),
        ("sqlite", "0002_additions.sql", "0e13816cacf06be0"),
        ("postgres", "0002_additions.sql", "b44cff5a898ed5e8"),
    ],
)
def test_a_released_migration_never_changes(backend, name, digest):
    released = Path(migrations.__file__).parent / backend / name
    assert hashlib.sha256(released.read_bytes()).hexdigest().startswith(digest)
    assert len(migrations.scripts(backend)) == MIGRATIONS


@pytest.mark.parametrize("start", ["no store", "the release's"])
def test_a_migration_killed_at_any_statement_leaves_a_store_that_opens(old, location, start):
    if start != "no store":
        old("enqueue", "q", "before")
    done = subprocess.run([sys.executable, KILLED_MIGRATION, location], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert int(done.stdout) >= len(migrations.scripts("sqlite")["additions"])


@pytest.mark.parametrize("start", ["no store", "the release's"])
def test_ten_processes_that_race_to_migrate_all_succeed(old, reliq_on_each, start):
    if start != "no store":
        old("queue", "set", "q", "--retries", 1)
    racers = [reliq_on_each.start("enqueue", "q", stdin=subprocess.PIPE) for _ in range(10)]
    for racer in racers:
        racer.stdin.write(b"body")
    for racer in racers:
        racer.stdin.close()
    assert [(racer.wait(), racer.stderr.read()) for racer in racers] == [(0, b"")] * 10
    assert reliq_on_each.store.count("q") == 10
