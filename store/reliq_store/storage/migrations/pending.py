"""Reading a store that lacks the latest migrations, without changing it.

Migrations only add. So a table that is missing reads as empty, and a column as its default.
"""

import re
from collections.abc import Collection, Mapping, Sequence

from reliq_store.storage import schema


class AsIfMigrated:
    """Rewrites a query for a store that has only the `present` columns of each table."""

    def __init__(
        self,
        present: Mapping[str, Collection[str]],
        types: Mapping[str, str],
        system_columns: Sequence[str] = (),
    ) -> None:
        self._stand_ins: dict[str, tuple[list[str], str]] = {}
        for table, columns in schema.columns().items():
            had = present.get(table, ())
            added = {
                name: f"CAST({column.default} AS {column.type.format_map(types)}) AS {name}"
                for name, column in columns.items()
                if name not in had
            }
            if not had:
                self._stand_ins[table] = [table], f"SELECT {', '.join(added.values())} WHERE FALSE"
            elif added:
                selected = ", ".join([*had, *system_columns, *added.values()])
                self._stand_ins[table] = list(added), f"SELECT {selected} FROM {table}"

    def __call__(self, statement: str) -> str:
        words = set(re.findall(r"\w+", statement))

        def replace(source: re.Match[str]) -> str:
            keyword, table, alias = source.groups()
            missing, query = self._stand_ins.get(table, ((), ""))
            if words.isdisjoint(missing):
                return source[0]
            return f"{keyword} ({query}) AS {alias or table}"

        return re.sub(r"\b(FROM|JOIN)\s+(reliq_\w+)(?:\s+AS\s+(\w+))?", replace, statement)
