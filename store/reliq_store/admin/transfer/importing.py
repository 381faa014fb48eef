"""Filling an empty store from an export, all or nothing.

The export is first loaded into a temporary store and checked there. So the real one is not locked
while input trickles in, and is not even created for an export that is refused.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO

from reliq_store.admin.doctor.invariants import breaches
from reliq_store.admin.transfer import Progress, kinds, reading
from reliq_store.admin.transfer.reading import Entry, Header
from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.opening import database_on, open_database
from reliq_store.queue.removal import portions
from reliq_store.storage.backend import Backend
from reliq_store.storage.migrations import records as older
from reliq_store.storage.sqlite.backend import SqliteBackend
from reliq_store.storage.sqlite.library import sqlite3
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

# The row of the defaults is always there, and an idle worker has a holder.
_IN_AN_EMPTY_STORE = {kinds.QUEUE: "name = '' AND settings = '{}'", kinds.HOLDER: "TRUE"}


def import_into(
    location: str | None, stream: IO[bytes], on_read: Progress, on_copy: Progress
) -> int:
    """Returns how many messages came."""
    with open_database(location, create=False) as target:
        target.migrate()
        target.read(_require_empty)
    header = reading.read_header(stream)
    backend = SqliteBackend.stand_in("the copy of the export in TMPDIR")
    with database_on(backend, "") as checked:
        checked.write(_load, reading.read_entries(stream, header), header, on_read)
        checked.read(_check)
        with open_database(location) as target:
            return checked.read(lambda source: target.write(_copy, source, header, on_copy))


def _require_empty(view: Snapshot) -> None:
    for kind in kinds.KINDS:
        unused = _IN_AN_EMPTY_STORE.get(kind, "FALSE")
        if view.sql.value(f"SELECT 1 FROM {kind.table} WHERE NOT ({unused}) LIMIT 1"):
            raise Conflict(
                f"{view.sql.name} is not empty", remedy="import into a new store, with --db"
            )


def _load(change: UnitOfWork, entries: Iterable[Entry], header: Header, progress: Progress) -> None:
    change.sql.run("DELETE FROM reliq_queues")
    loaded = 0
    for page in _pages(entries):
        _insert(change.sql, page)
        loaded += len(page)
        progress(min(loaded, header.records), header.records)  # An older record may become several.
    for statement in older.statements_after(header.version):
        change.sql.run(statement)
    change.sql.run("INSERT INTO reliq_queues (name) VALUES ('') ON CONFLICT DO NOTHING")


def _insert(sql: Backend, page: list[Entry]) -> None:
    line, _, kind, _ = page[0]
    sql.run("SAVEPOINT page")
    try:
        kind.insert(sql, [entry.row for entry in page])
    except sqlite3.IntegrityError:
        if len(page) == 1:
            name = "id or key" if kind is kinds.MESSAGE else "identity"
            raise reading.refusal(line, f"an earlier {kind.name} has the same {name}") from None
        sql.run("ROLLBACK TO page")
        for entry in page:  # One at a time, to find the line.
            _insert(sql, [entry])
    sql.run("RELEASE page")


def _pages(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    least = kinds.PAGE_BYTES // limits.BATCH
    for _, alike in groupby(entries, lambda entry: entry.kind):
        yield from portions(((each, max(each.length, least)) for each in alike), kinds.PAGE_BYTES)


def _check(view: Snapshot) -> None:
    if found := breaches(view):
        raise InvalidInput(
            f"the export's records don't fit together, as {found[0]}", remedy="nothing was imported"
        )


def _copy(change: UnitOfWork, source: Snapshot, header: Header, progress: Progress) -> int:
    for kind in kinds.KINDS:
        kind.before_import(change, source)
    change.sql.lock_store()
    _require_empty(change)
    change.sql.run("DELETE FROM reliq_queues")
    copied, total = 0, kinds.count(source)
    for kind in kinds.KINDS:
        for page in kind.pages(source):
            kind.insert(change.sql, page)
            copied += len(page)
            progress(copied, total)
    for table, last in header.last_ids.items():
        change.sql.skip_ids(table, max(last, source.sql.last_id(table)))
    change.sql.notify()
    return int(source.sql.value("SELECT count(*) FROM reliq_messages"))
