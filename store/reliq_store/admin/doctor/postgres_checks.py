"""Health checks on a PostgreSQL server's settings."""

from collections.abc import Iterator

from reliq_store.model.findings import OK, WARNING, Finding
from reliq_store.model.text import quoted
from reliq_store.storage.backend import Backend
from reliq_store.storage.postgres import privileges

_SCHEMAS = """SELECT nspname::text, current_schema()::text FROM pg_class
              JOIN pg_namespace ON pg_namespace.oid = relnamespace
              WHERE pg_class.oid = to_regclass('reliq_meta')"""


def check(sql: Backend) -> Iterator[Finding]:
    for summary, remedy in _troubles(sql):
        yield Finding(WARNING, "server", summary, remedy)
    writers = privileges.writers(sql)
    if senders := [quoted(role) for role, only_sends in writers.items() if only_sends]:
        yield Finding(OK, "permissions", f"{', '.join(senders)} can write to the outbox")
    if others := [quoted(role) for role, only_sends in writers.items() if not only_sends]:
        summary = f"{', '.join(others)} can write to the store, and so make workers run commands"
        yield Finding(WARNING, "permissions", summary, "revoke that from any role you don't trust")


def _troubles(sql: Backend) -> Iterator[tuple[str, str]]:
    for setting in ("fsync", "full_page_writes"):
        if sql.value("SELECT current_setting(?)", (setting,)) == "off":
            summary = f"the server has {setting} off, so a power cut can lose commits"
            yield summary, f"set {setting} = on in postgresql.conf"
    if sql.value("SELECT pg_is_in_recovery()"):
        yield "the server is a standby, which takes no writes", "name the primary in the URL too"
    elif sql.value("SELECT current_setting('default_transaction_read_only')") == "on":
        yield (
            "default_transaction_read_only is on, and reliq's writes override it",
            "to keep them out, revoke the role's privileges",
        )
    ((schema, first),) = sql.rows(_SCHEMAS)
    if schema != first:
        yield (
            f"the store is in the schema {quoted(schema)}, though search_path begins with "
            f"{quoted(first)}",
            "leave in search_path only the schema whose store you mean",
        )
