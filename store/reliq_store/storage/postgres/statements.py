"""Running reliq's own statements, straight on libpq.

A cursor's bookkeeping costs more than the server takes for most of them. And psycopg prepares no
statement of a script, and forgets all that it has prepared at every rollback.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from reliq_store.storage.postgres import dialect
from reliq_store.storage.postgres.connection import Connection

_MOST_KNOWN = 512
_Statement = tuple[bytes, tuple[int, ...]]  # with the types of its parameters


class Statements:
    """Those of one connection. It prepares each at its second use, unless a pooler is between."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._wire = connection, connection.pgconn
        self.cursor = dialect.cursor(connection)
        self._values = Transformer(self.cursor)
        self._names: dict[_Statement, bytes | None] = {}  # None until it is prepared
        self._numbers = count(1)

    def run(self, statement: str, parameters: Sequence[Any]) -> PGresult:
        text, values = dialect.translate(statement, parameters)
        dumped = self._values.dump_sequence(values, [PyFormat.AUTO] * len(values))
        types, formats = tuple(self._values.types or ()), self._values.formats
        if name := self._name_of((text, types)):
            self._wire.send_query_prepared(name, dumped, formats)
        else:
            self._wire.send_query_params(text, dumped, types, formats)
        return self._last_result()

    def run_script(self, script: str, queries: Sequence[str] = ()) -> PGresult:
        """In one round trip, the script and then the queries. The result is that of the last."""
        statements = [(query.encode(), ()) for query in queries]
        names = [self._names.get(statement) for statement in statements]
        parts = (b"EXECUTE " + n if n else s[0] for n, s in zip(names, statements, strict=True))
        self._wire.send_query(b"; ".join([script.encode(), *parts]))
        result = self._last_result()
        for statement in statements:  # Afterwards, when the script's timeouts are in force.
            self._name_of(statement)
        return result

    def rows(self, result: PGresult) -> list[Any]:
        self._values.set_pgresult(result)
        rows = self._values.load_rows(0, result.ntuples, tuple)
        self._values.set_pgresult(None)
        return rows

    def _name_of(self, statement: _Statement) -> bytes | None:
        """Notes a use of it."""
        if (name := self._names.get(statement)) or not self._connection.is_direct:
            return name
        if statement in self._names:
            name = b"reliq_%d" % next(self._numbers)
            self._wire.send_prepare(name, *statement)
            self._last_result()
        elif len(self._names) >= _MOST_KNOWN:
            self._names.clear()
            self.run_script("DEALLOCATE ALL")
        self._names[statement] = name
        return name

    def _last_result(self) -> PGresult:
        results = self._connection.results()
        for result in results:
            if result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
        return results[-1]
