"""Where a body is kept: a small one in its message's row, and any other in `reliq_bodies`.

Every transition rewrites the row, and a scan of many reads it, so a large body would slow them all.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from reliq_store.storage.backend import Backend

IN_ROW_BYTES = 512


def insert_with(
    sql: Backend,
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    shared: Mapping[str, Any] | None = None,
) -> None:
    """Inserts messages. Each row begins with the id, and after the `columns` comes its body."""
    small = [(*row, len(row[-1])) for row in rows if len(row[-1]) <= IN_ROW_BYTES]
    sql.insert("reliq_messages", (*columns, "body", "size"), small, shared)
    if len(small) < len(rows):
        large = [row for row in rows if len(row[-1]) > IN_ROW_BYTES]
        sized = [(*row[:-1], len(row[-1])) for row in large]
        sql.insert("reliq_messages", (*columns, "size"), sized, shared)
        sql.insert("reliq_bodies", ("id", "body"), [(row[0], row[-1]) for row in large])


def replace(sql: Backend, message_id: int, body: bytes) -> None:
    is_small = len(body) <= IN_ROW_BYTES
    query = "UPDATE reliq_messages SET body = ?, size = ? WHERE id = ?"
    sql.run(query, (body if is_small else None, len(body), message_id))
    sql.run("DELETE FROM reliq_bodies WHERE id = ?", (message_id,))
    sql.insert("reliq_bodies", ("id", "body"), [] if is_small else [(message_id, body)])
