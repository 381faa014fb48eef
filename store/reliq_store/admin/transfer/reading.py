"""Reading an export, and refusing one that is cut short, malformed or of a newer version."""

import codecs
import json
from collections.abc import Iterator
from typing import IO, Any

from reliq_store.admin.transfer import kinds
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import parse_json, plural, quoted
from reliq_store.storage import values
from reliq_store.storage.migrations import records as older
from reliq_store.storage.records import Kind
from reliq_store.tuples import NamedTuple

# Escaped, the longest statement that a transaction can stage still fits.
_LONGEST_LINE = 200 << 20
_LONGEST_HEADER = 4 << 10
_KINDS = {kind.name: kind for kind in kinds.KINDS}


class Header(NamedTuple):
    version: int
    records: int
    last_ids: dict[str, int]  # by table


class Entry(NamedTuple):
    line: int
    length: int
    kind: Kind
    row: list[Any]


def refusal(line: int, cause: object) -> InvalidInput:
    return InvalidInput(f"line {line}: {cause}", remedy="nothing was imported")


def read_header(stream: IO[bytes]) -> Header:
    line = stream.readline(_LONGEST_HEADER).removeprefix(codecs.BOM_UTF8)
    if not line:
        raise InvalidInput("the input is empty", remedy="give what reliq export wrote")
    try:
        header = _parse(line)
    except InvalidInput:
        header = {}
    if header.get("type") != kinds.HEADER:
        raise refusal(1, "it is not the header that reliq export writes, uncompressed and in UTF-8")
    try:
        version = values.ID.load(header.get("version"))
        if version <= kinds.VERSION:
            given = header["last_ids"]
            last_ids = {table: values.COUNT.load(given[n]) for n, table in kinds.NUMBERED.items()}
            return Header(version, values.COUNT.load(header["records"]), last_ids)
    except (InvalidInput, KeyError, TypeError):
        raise refusal(1, "the header needs a whole version, records and last_ids") from None
    raise InvalidInput(
        f"the export has version {version}, but this reliq reads up to {kinds.VERSION}",
        remedy="upgrade reliq",
    )


def read_entries(stream: IO[bytes], header: Header) -> Iterator[Entry]:
    """Ends without an error only if the export was whole."""
    number, records, ended = 1, 0, False
    while line := stream.readline(_LONGEST_LINE):
        number += 1
        if line.isspace():
            continue
        try:
            if ended:
                raise InvalidInput("there is more after the end of the export")
            record = _parse(line)
            if ended := record.get("type") == kinds.END:
                continue
            entries = [
                Entry(number, len(line), kind := _kind_of(each), kind.load(each))
                for each in older.upgraded(record, header.version)
            ]
        except InvalidInput as error:
            raise refusal(number, error) from None
        records += 1
        yield from entries
    if not ended:
        raise refusal(number, "the export is truncated, as it has no end record")
    if records != header.records:
        found = plural(records, "record")
        raise refusal(number, f"the export has {found}, but its header says {header.records:,}")


def _parse(line: bytes) -> dict[str, Any]:
    try:
        record = parse_json(line.decode())
    except ValueError as error:
        if len(line) == _LONGEST_LINE:
            raise InvalidInput("it is longer than any record") from None
        if not line.endswith(b"\n"):
            raise InvalidInput("the export is truncated in the middle of a record") from None
        cause = error.msg if isinstance(error, json.JSONDecodeError) else error
        raise InvalidInput(f"it is not valid JSON ({cause})") from None
    if not isinstance(record, dict):
        raise InvalidInput("it is not a JSON object")
    return record


def _kind_of(record: dict[str, Any]) -> Kind:
    name = record.get("type")
    if not isinstance(name, str) or name not in _KINDS:
        raise InvalidInput(f"{quoted(name)} is not a type of record")
    return _KINDS[name]
