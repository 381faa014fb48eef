"""Adding rows: a few are held back to share one round trip, and many go by COPY."""

from collections.abc import Mapping, Sequence
from typing import Any

from reliq_store.storage.postgres.statements import Statements

_ARRAY_TYPES = {int: "bigint[]", bytes: "bytea[]"}
_MOST_AS_VALUES = 8
_MOST_AS_ARRAYS = 512
_MOST_ARRAY_BYTES = 1 << 20


class Inserts:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._held: list[tuple[str, list[Any]]] = []

    def add(
        self,
        table: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any],
    ) -> None:
        target = f"{table} ({', '.join([*columns, *shared])})"
        values = tuple(shared.values())
        if any(held.startswith(f"INSERT INTO {table} ") for held, _ in self._held):
            self.send()  # The parts of one statement run in no fixed order.
        if source := _as_arrays(rows, values) or _as_values(rows, values):
            self._held.append((f"INSERT INTO {target} {source[0]}", source[1]))
        else:
            with self._statements.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row((*row, *values))

    def send(self) -> None:
        """Call it before any statement that could see the rows."""
        if self._held:
            held, self._held = self._held, []
            parts = ", ".join(f"part_{n} AS ({insert})" for n, (insert, _) in enumerate(held))
            parameters = [value for _, values in held for value in values]
            self._statements.run(f"WITH {parts} SELECT", parameters)

    def forget(self) -> None:
        self._held = []


def _as_arrays(
    rows: Sequence[Sequence[Any]], shared: Sequence[Any]
) -> tuple[str, list[Any]] | None:
    """One statement then serves any number of rows, and what they share is sent only once."""
    if len(rows) > _MOST_AS_ARRAYS and not shared:
        return None
    columns = [list(column) for column in zip(*rows, strict=True)]
    for column in columns:
        if set(map(type, column)) not in ({int}, {bytes}):
            return None
        if isinstance(column[0], bytes) and sum(map(len, column)) > _MOST_ARRAY_BYTES:
            return None
    arrays = ", ".join(f"?::{_ARRAY_TYPES[type(column[0])]}" for column in columns)
    return f"SELECT *{', ?' * len(shared)} FROM unnest({arrays})", [*shared, *columns]


def _as_values(
    rows: Sequence[Sequence[Any]], shared: Sequence[Any]
) -> tuple[str, list[Any]] | None:
    if len(rows) > _MOST_AS_VALUES:
        return None
    marks = f"({', '.join('?' * (len(rows[0]) + len(shared)))})"
    parameters = [value for row in rows for value in (*row, *shared)]
    return f"VALUES {', '.join([marks] * len(rows))}", parameters
