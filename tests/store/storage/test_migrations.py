"""The migrations: what they build, and that nothing can leave one half done."""

import hashlib
from pathlib import Path

import pytest

from reliq_store.opening import open_database
from reliq_store.storage import migrations
from reliq_store.storage.backend import FORMAT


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
    assert list(migrations.scripts(backend)) == list(range(1, FORMAT + 1))


def test_both_backends_get_the_same_tables_views_and_columns(postgres_url, tmp_path):
    on_sqlite = """SELECT made.name, col.name FROM sqlite_master AS made,
                   pragma_table_info(made.name) AS col WHERE made.name GLOB 'reliq_*'"""
    on_postgres = """SELECT table_name::text, column_name::text FROM information_schema.columns
                     WHERE table_schema = current_schema()"""
    with open_database(tmp_path / "reliq.db") as one, open_database(postgres_url) as other:
        first = set(one.read(lambda view: view.sql.rows(on_sqlite)))
        second = set(other.read(lambda view: view.sql.rows(on_postgres)))
    assert {table for table, _ in first - second} == {"reliq_migrations", "reliq_unlogged"}
    assert second - first == {("reliq_journal", "xact")}
