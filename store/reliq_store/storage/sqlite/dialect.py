"""Statements in SQLite's dialect."""

import re
from functools import lru_cache

# FAIL leaves the undoing to the transaction, which spares each statement a journal of its own.
_UNJOURNALLED = "OR FAIL"
_HOT_WRITES = ("UPDATE reliq_messages", "INSERT INTO reliq_attempts")


@lru_cache(maxsize=512)
def translate(statement: str) -> tuple[str, bool]:
    """The statement in SQLite's dialect, and whether it takes any list."""
    statement = statement.replace("= ANY(?)", "IN (SELECT value FROM json_each(?))")
    statement = statement.replace("?::bigint[]", "?::text[]")
    statement = statement.replace("unnest(?::text[]) AS given(value)", "json_each(?) AS given")
    statement = statement.replace("FOR UPDATE SKIP LOCKED", "").replace("FOR UPDATE", "")
    if statement.startswith(_HOT_WRITES):
        statement = statement.replace(" ", f" {_UNJOURNALLED} ", 1)
    if "octet_length" in statement:
        statement = re.sub(r"octet_length\((\w+)\)", r"length(CAST(\1 AS BLOB))", statement)
    return statement, "json_each" in statement


@lru_cache(maxsize=128)
def insert_statement(
    table: str, shared: tuple[str, ...], columns: tuple[str, ...], rows: int
) -> str:
    """It takes the shared columns' values once, and then those of each row."""
    into = f"INSERT {_UNJOURNALLED} INTO {table} ({', '.join(shared + columns)})"
    if rows == 1:
        return f"{into} VALUES ({', '.join('?' * len(shared + columns))})"
    values = ", ".join([f"({', '.join('?' * len(columns))})"] * rows)
    return f"{into} SELECT {'?, ' * len(shared)}* FROM (VALUES {values})"
