"""How one kind of export record maps to the columns of a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from reliq_store.admin.transfer import values as v
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted


class Field(NamedTuple):
    name: str
    type: v.Type
    required: bool


class Kind:
    """Fields are named as their columns are, but for `columns`. One ending in ? may be absent."""

    def __init__(
        self,
        name: str,
        table: str,
        fields: dict[str, v.Type],
        *,
        key_length: int = 1,
        columns: dict[str, str] | None = None,
        added: Sequence[str] = (),  # the columns that version 1 lacks
    ) -> None:
        self.added = added
        self.name = name
        self.table = table
        self.fields = [Field(n.removesuffix("?"), t, n[-1] != "?") for n, t in fields.items()]
        self.columns = [(columns or {}).get(field.name, field.name) for field in self.fields]
        self.key = self.columns[:key_length]
        self._known = {"type", *(field.name for field in self.fields)}

    def dump(self, row: Sequence[Any]) -> dict[str, Any]:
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
