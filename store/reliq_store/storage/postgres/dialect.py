"""Statements and values as operations write them, turned into what the server takes."""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.postgres import types
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper

from reliq_store.storage.postgres.connection import Connection


def to_number(text: Buffer) -> int | float:
    digits = bytes(text)
    return int(digits) if digits.lstrip(b"-").isdigit() else float(digits)


class _SumLoader(Loader):
    def load(self, data: Buffer) -> int | float:
        return to_number(data)


class _Blobs(tuple[bytes, ...]):
    pass


class _BlobsDumper(Dumper):
    format = psycopg.pq.Format.BINARY
    oid = types["bytea"].array_oid

    def dump(self, obj: _Blobs) -> bytes:
        # One dimension, no nulls, the items' type, their number, and the index of the first.
        header = struct.pack("!5i", 1, 0, types["bytea"].oid, len(obj), 1)
        return header + b"".join([len(blob).to_bytes(4) + blob for blob in obj])


def cursor(connection: Connection) -> psycopg.Cursor[tuple[Any, ...]]:
    """One for reliq's own statements."""
    made = connection.cursor()
    # psycopg would choose a type by each value's size, and prepare a statement for each choice.
    made.adapters.register_dumper(int, Int8Dumper)
    made.adapters.register_dumper(int, Int8BinaryDumper)
    made.adapters.register_dumper(_Blobs, _BlobsDumper)
    made.adapters.register_loader("numeric", _SumLoader)
    return made


def translate(statement: str, parameters: Sequence[Any]) -> tuple[bytes, list[Any]]:
    return _numbered(statement), [_array(p) if isinstance(p, list) else p for p in parameters]


@lru_cache(maxsize=512)
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()


def _array(items: list[Any]) -> object:
    """Ids and bodies go in one piece, which is many times quicker than adapting each."""
    if items and isinstance(items[0], int):
        return f"{{{','.join(map(str, items))}}}"
    return _Blobs(items) if items and isinstance(items[0], bytes) else items
