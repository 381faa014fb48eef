"""How waiting outbox rows are written in an export."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from reliq_store.features.outbox import outbox_rows
from reliq_store.features.outbox.outbox_rows import OutboxRow
from reliq_store.model.text import to_json
from reliq_store.storage import values as v
from reliq_store.storage.backend import Backend
from reliq_store.storage.records import Kind, Row
from reliq_store.storage.unit_of_work import Snapshot

_LONGEST_TEXT_BYTES = 1 << 20


class _Outbox(Kind):
    """Its rows are checked only when they become messages."""

    def pages(self, view: Snapshot) -> Iterator[list[Row]]:
        last = None
        while rows := outbox_rows.page_after(view, last):
            yield [list(map(_portable(row).get, self.columns)) for row in rows]
            last = rows[-1]

    def insert(self, sql: Backend, rows: Sequence[Row]) -> None:
        super().insert(sql, rows)
        sql.skip_ids(self.table, max(row[0] for row in rows))


OUTBOX = _Outbox(
    "outbox",
    "reliq_outbox",
    "id queue? body? body_bytes? key? group? headers? priority? delay? created_at?",
    {
        "id": v.whole(-(2**63), 2**63 - 1),
        "queue body key group headers": v.TEXT,
        "body_bytes": v.BYTES,
        "delay": v.NUMBER,
    },
)

KINDS = (OUTBOX,)


def _portable(row: OutboxRow) -> dict[str, Any]:
    """A row that is valid stays so, and one that is not stays invalid."""
    has_time = isinstance(row.created_at, int) and 0 <= row.created_at < 2**53
    identity = {"id": row.id, "created_at": row.created_at if has_time else None}
    with suppress(ValueError):
        return identity | _contents(row)
    # Without a queue it is still not valid, and its dead message still shows what it had.
    headers = to_json(outbox_rows.as_headers(row))
    return identity | {"headers": headers, "body_bytes": outbox_rows.salvaged_body(row)}


def _contents(row: OutboxRow) -> dict[str, Any]:
    """Raises ValueError for a value that PostgreSQL's columns or JSON can't hold."""
    delay = row.delay
    if isinstance(delay, bytes):  # SQLite keeps text such as '5m' as it is.
        delay = outbox_rows.parse_delay(delay)
    priority = None if row.priority is None else outbox_rows.parse_row_priority(row.priority)
    is_finite = delay is None or (isinstance(delay, int | float) and math.isfinite(delay))
    if row.is_cut or not is_finite or not isinstance(row.body_bytes, bytes | None):
        raise ValueError
    contents = {name: _text(getattr(row, name)) for name in ("queue", "key", "group_name")}
    contents["headers"] = _text(row.headers, longest=1 << 25)
    try:
        body = {"body": _text(row.body), "body_bytes": row.body_bytes}
    except ValueError:
        if row.body_bytes is not None:
            raise
        body = {"body_bytes": row.body}
    return contents | body | {"priority": priority, "delay": delay}


def _text(stored: bytes | None, longest: int = _LONGEST_TEXT_BYTES) -> str | None:
    if stored and (b"\0" in stored or len(stored) > longest):
        raise ValueError
    return None if stored is None else stored.decode()
