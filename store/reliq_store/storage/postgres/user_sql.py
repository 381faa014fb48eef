"""Runs users' own SQL. The checks catch mistakes; a role's privileges are the only real fence."""

import re
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import psycopg
from psycopg import pq

from reliq_store.model.errors import InvalidInput
from reliq_store.storage.backend import USER_SQL_RULE, USER_SQL_SECONDS, StatementFailed
from reliq_store.storage.postgres.connection import Connection
from reliq_store.storage.postgres.server import describe
from reliq_store.tuples import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?\*/ )
      | [eE]'(?:[^'\\]|\\.|'')*+' | '[^']*' | (?P<tag>\$(?:[^\W\d]\w*)?\$) .*? (?P=tag)
      | "(?P<quoted>[^"]*)" | (?P<word>\w[\w$]*) | (?P<parameter>\?[0-9]*) | \S""",
    re.VERBOSE | re.DOTALL,
)
_ROW_WRITES = {"insert", "update", "delete", "merge"}
_CREATIONS = (["create", "table"], ["create", "index"], ["create", "unique"])
_BEFORE_NEW_NAME = ("table", "index", "exists")
_SYNTAX_ERROR = b"42601"
_CANCELLED = "57014"
# Not the statement's own fault: the connection, a deadlock, resources, a lock, or the server.
_OTHERS_FAULT = ("08", "40", "53", "55P03", "57P", "58", "XX")


class Statement(NamedTuple):
    text: str  # with PostgreSQL's numbered parameters
    words: list[str]  # its keywords and names, in lower case


def parse(statement: str, parameters: Sequence[Any]) -> Statement:
    words: list[str] = []
    wanted = 0
    ended = False

    def convert(token: re.Match[str]) -> str:
        nonlocal wanted, ended
        if token["comment"]:
            return " "
        if ended and token[0] != ";":
            raise InvalidInput("the statement is not valid: give one statement at a time")
        ended = token[0] == ";"
        if word := token["word"] or token["quoted"]:
            words.append(word.lower())
        if token["parameter"]:
            number = int(token[0][1:] or wanted + 1)
            wanted = max(wanted, number)
            return f" ${number} "
        return token[0]

    text = _TOKEN.sub(convert, statement)
    if wanted != len(parameters):
        raise InvalidInput(
            f"the statement is not valid: it takes {wanted} parameters, but got {len(parameters)}"
        )
    return Statement(text, words)


def _execute_one(connection: Connection, text: str, values: Sequence[Any]) -> psycopg.Cursor[Any]:
    """In a pipeline the server refuses a second statement, whatever `parse` made of the text."""
    with connection.pipeline():
        return connection.execute(text, values)


def is_own_fault(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return not isinstance(error, psycopg.OperationalError)
    return not error.sqlstate.startswith(_OTHERS_FAULT)


def check(connection: Connection, statement: str, parameters: Sequence[Any]) -> None:
    text, words = parse(statement, parameters)
    writes_rows = words and words[0] in (*_ROW_WRITES, "with") and _ROW_WRITES.intersection(words)
    if not (writes_rows or words[:2] in _CREATIONS) or _names_reserved(connection, words):
        raise InvalidInput(USER_SQL_RULE)
    # Only its syntax counts: what it lacks may be made before the commit.
    connection.execute("SAVEPOINT checking")
    connection.pgconn.send_prepare(b"", text.encode())
    result = connection.results()[0]
    connection.execute("ROLLBACK TO checking; RELEASE checking")
    if result.error_field(pq.DiagnosticField.SQLSTATE) == _SYNTAX_ERROR:
        cause = result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or b""
        raise InvalidInput(f"the statement is not valid: {' '.join(cause.decode().split())}")


def _names_reserved(connection: Connection, words: list[str]) -> bool:
    """A user's column may well be called reliq_id."""
    suspects = {(before, word) for before, word in pairwise(words) if word.startswith("reliq_")}
    if any(before in _BEFORE_NEW_NAME for before, _ in suspects):
        return True
    query = "SELECT 1 FROM pg_class WHERE relname = $1"
    return any(connection.execute(query, (word,)).fetchone() for _, word in suspects)


def run(connection: Connection, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
    deadline = time.monotonic() + USER_SQL_SECONDS
    too_slow = StatementFailed(f"it took over {USER_SQL_SECONDS:g}s")
    try:
        # Deferred constraints are checked here, where a failure is known to be the user's.
        for statement, parameters in [*statements, ("SET CONSTRAINTS ALL IMMEDIATE", ())]:
            if (milliseconds := int(1000 * (deadline - time.monotonic()))) <= 0:
                raise too_slow
            connection.execute(f"SET LOCAL statement_timeout = {milliseconds}")
            _execute_one(connection, parse(statement, parameters).text, parameters)
    except InvalidInput as error:  # It was staged on SQLite, and imported.
        raise StatementFailed(str(error)) from None
    except psycopg.Error as error:
        if error.sqlstate == _CANCELLED:
            raise too_slow from None
        if is_own_fault(error):
            raise StatementFailed(describe(error)) from None
        raise
    connection.execute("SET LOCAL statement_timeout TO DEFAULT")
