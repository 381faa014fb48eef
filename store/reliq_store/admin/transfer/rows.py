"""The rows of each kind of record, out of a store and into one, a bounded page at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

from reliq_store.admin.transfer import outbox_export
from reliq_store.admin.transfer.kinds import ATTEMPT, KINDS, MESSAGE
from reliq_store.admin.transfer.kinds_2 import OUTBOX
from reliq_store.admin.transfer.records import Kind
from reliq_store.model.errors import StoreFailure
from reliq_store.model.rows import CALLER_ROUTE, DATA_ROUTE, StoredCommand
from reliq_store.queue import bodies
from reliq_store.queue.removal import portions
from reliq_store.storage.backend import Backend
from reliq_store.storage.unit_of_work import Snapshot

Row = Sequence[Any]

PAGE_BYTES = 4 << 20
_PAGE_ROWS = 500
_PAGE_ATTEMPTS = 200  # Each may hold 128 KiB of output.
_COMMAND, _ROUTE = MESSAGE.columns.index("command"), MESSAGE.columns.index("route")


def count(view: Snapshot) -> int:
    return sum(view.sql.value(f"SELECT count(*) FROM {_source(view, kind)}") for kind in KINDS)


def _source(view: Snapshot, kind: Kind) -> str:
    return view.sql.log if kind.table == "reliq_journal" else kind.table


def pages(view: Snapshot, kind: Kind) -> Iterator[list[Row]]:
    if kind is OUTBOX:
        yield from outbox_export.pages(view, kind.columns)
        return
    if kind is not MESSAGE:
        yield from _by_key(view, kind, kind.columns)
        return
    for page in _by_key(view, kind, [*kind.columns[:-1], "size"]):
        by_id = {row[0]: row for row in page}
        for ids in portions(((row[0], row[-1]) for row in page), PAGE_BYTES):
            found = view.bodies(ids)
            if len(found) < len(ids):
                lost = min(set(ids) - set(found))
                raise StoreFailure(f"message {lost} has lost its body", remedy="run reliq doctor")
            yield [(*by_id[message_id][:-1], found[message_id]) for message_id in ids]


def _by_key(view: Snapshot, kind: Kind, columns: Sequence[str]) -> Iterator[list[Row]]:
    key, width = ", ".join(kind.key), len(kind.key)
    select = f"SELECT {', '.join(columns)} FROM {_source(view, kind)}"
    order = f"ORDER BY {key} LIMIT {_PAGE_ATTEMPTS if kind is ATTEMPT else _PAGE_ROWS}"
    after = f"WHERE ({key}) > ({', '.join('?' * width)})"
    page = view.sql.rows(f"{select} {order}")
    while page:
        yield page
        page = view.sql.rows(f"{select} {after} {order}", page[-1][:width])


def insert(sql: Backend, kind: Kind, rows: Sequence[Row]) -> None:
    if kind is not MESSAGE:
        sql.insert(kind.table, kind.columns, rows)
        return
    routed = [(*row[:_ROUTE], _route(row, sql), *row[_ROUTE + 1 :]) for row in rows]
    bodies.insert_with(sql, kind.columns[:-1], routed)


def _route(row: Row, sql: Backend) -> str:
    if row[_ROUTE] == CALLER_ROUTE:
        return CALLER_ROUTE
    command = row[_COMMAND]
    return StoredCommand.from_json(command).route(sql.spans_hosts) if command else DATA_ROUTE
