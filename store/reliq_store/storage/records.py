"""How one kind of export record maps to the columns of a table.

The names of fields are a promise to files that users keep. When a column changes, map it.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.storage import values as v
from reliq_store.storage.backend import Backend
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple

Row = Sequence[Any]

_USUAL_COLUMNS = {"message": "message_id", "tx": "tx_id", "group": "group_name"}
# Most words mean the same in every kind. One that ends in `at` or `until` is a time.
_USUAL_TYPES = {
    "id message tx attempt position": v.ID,
    "attempts failures runs parent": v.COUNT,
    "name queue schedule task outcome": v.NAME,
    "actor handler fault reason detail note": v.TEXT,
    "token nonce holder": v.TOKEN,
    "body stdout stderr": v.BYTES,
    "key group": v.LABEL,
    "command": v.COMMAND,
    "options": v.OPTIONS,
    "fingerprint": v.FINGERPRINT,
    "priority": v.PRIORITY,
    "umask": v.UMASK,
}


class Field(NamedTuple):
    name: str
    type: v.Type
    required: bool


def _field(word: str, types: dict[str, v.Type]) -> Field:
    name = word.removesuffix("?")
    known = {n: t for table in (_USUAL_TYPES, types) for ns, t in table.items() for n in ns.split()}
    is_time = name.rpartition("_")[2] in ("at", "until")
    return Field(name, v.TIME if is_time else known[name], required=name == word)


class Kind:
    """The `fields` are words, of which one that ends in ? may be absent.

    Each has its usual type and the name of its column, but for those in `types` and `columns`.
    """

    def __init__(
        self,
        name: str,
        table: str,
        fields: str,
        types: dict[str, v.Type] | None = None,
        *,
        key_length: int = 1,
        columns: dict[str, str] | None = None,
        page_rows: int = 500,  # how many are read at once
    ) -> None:
        self.name = name
        self.table = table
        self.fields = [_field(word, types or {}) for word in fields.split()]
        renamed = _USUAL_COLUMNS | (columns or {})
        self.columns = [renamed.get(field.name, field.name) for field in self.fields]
        self.key = self.columns[:key_length]
        self._page_rows = page_rows
        self._known = {"type", *(field.name for field in self.fields)}

    def dump(self, row: Row) -> dict[str, Any]:
        record = {"type": self.name}
        for (name, (_, dump), _), value in zip(self.fields, row, strict=True):
            if value is not None and (written := dump(value) if dump else value) is not None:
                record[name] = written
        return record

    def load(self, record: dict[str, Any]) -> list[Any]:
        if not self._known.issuperset(record):
            unknown = min(record.keys() - self._known)
            raise InvalidInput(f"the {self.name} has an unknown field, {quoted(unknown)}")
        row = []
        try:
            for name, (load, _), required in self.fields:
                value = record.get(name)
                if value is None and required:
                    raise InvalidInput("it is missing")
                row.append(None if value is None else load(value))
        except InvalidInput as error:
            raise error.within(f"the {self.name}'s {name}") from None
        return row

    def source(self, view: Snapshot) -> str:
        """What its rows are selected from."""
        return self.table

    def pages(self, view: Snapshot) -> Iterator[list[Row]]:
        return self.pages_of(view, self.columns)

    def pages_of(self, view: Snapshot, columns: Sequence[str]) -> Iterator[list[Row]]:
        key, width = ", ".join(self.key), len(self.key)
        select = f"SELECT {', '.join(columns)} FROM {self.source(view)}"
        order = f"ORDER BY {key} LIMIT {self._page_rows}"
        after = f"WHERE ({key}) > ({', '.join('?' * width)})"
        page = view.sql.rows(f"{select} {order}")
        while page:
            yield page
            page = view.sql.rows(f"{select} {after} {order}", page[-1][:width])

    def before_import(self, change: UnitOfWork, source: Snapshot) -> None:
        """For a kind that must prepare the store for what comes from `source`."""

    def insert(self, sql: Backend, rows: Sequence[Row]) -> None:
        sql.insert(self.table, self.columns, rows)
