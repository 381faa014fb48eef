"""Reaching the server, and saying what went wrong without ever showing a password."""

import os
import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from reliq_store.model.errors import InvalidInput, ReliqError, StoreFailure, Unavailable

Connection = psycopg.Connection[tuple[Any, ...]]

# With these, a server that vanishes without a word is given up in about 20 seconds.
_UNLESS_GIVEN = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
    "fallback_application_name": "reliq",
}
# A failure to connect has no code. One in another language counts as worth trying again.
_REFUSALS = re.compile(
    "authentication failed|no password supplied|does not exist|pg_hba|permission denied"
    "|not permitted to log in|invalid .*value|certificate|does not support SSL"
)
_LOCKED = "55P03"
_PASSING = ("08", "40", "53300", "57", "25P03", "25P04")
_REMEDIES = {
    "25006": ("is read-only", "connect to the primary server"),
    "3F000": ("has no schema to hold the store", "create the one that search_path names"),
    "53100": ("can't grow, as the server's disk is full", "free some space and try again"),
    "XX001": ("is damaged", "restore a backup"),
    "XX002": ("has a damaged index", "run REINDEX on it"),
}


class Server:
    def __init__(self, url: str) -> None:
        self._parameters = _parse(url)
        user, host, port, database = (
            self._parameters.get(part, "") for part in ("user", "host", "port", "dbname")
        )
        self.name = f"postgresql://{user and user + '@'}{host}{port and ':' + port}/{database}"

    def connect(self) -> Connection:
        parameters: dict[str, Any] = _UNLESS_GIVEN | self._parameters | {"client_encoding": "UTF8"}
        try:
            connection = psycopg.connect(
                autocommit=True, cursor_factory=psycopg.RawCursor, **parameters
            )
            # A pooler greets with a made-up pid. Through one, the name of a prepared statement
            # could come to stand for another client's.
            (pid,) = connection.execute("SELECT pg_backend_pid()").fetchall()[0]
            connection.prepare_threshold = 1 if pid == connection.info.backend_pid else None
            connection.prepared_max = 512
            return connection
        except psycopg.Error as error:
            cause = describe(error).rpartition("failed: ")[2].removeprefix("FATAL: ")
            if _REFUSALS.search(cause) or not isinstance(error, psycopg.OperationalError):
                raise StoreFailure(
                    f"can't use {self.name}: {cause}", remedy="check the URL"
                ) from None
            raise Unavailable(
                f"can't reach {self.name}: {cause}",
                remedy="check that the server is up, and try again",
            ) from None

    def explain(self, error: psycopg.Error, patience: float) -> ReliqError:
        """For an error before any commit, so nothing has happened."""
        code = error.sqlstate or ""
        if code == _LOCKED:
            return Unavailable(
                f"{self.name} stayed locked for {patience:g}s",
                remedy="try again, or end the program holding it",
            )
        if code.startswith(_PASSING) or (not code and isinstance(error, psycopg.OperationalError)):
            return Unavailable(f"{self.name} is unavailable: {describe(error)}", remedy="try again")
        cause, remedy = _REMEDIES.get(code, (f"failed: {describe(error)}", None))
        return StoreFailure(f"{self.name} {cause}", remedy=remedy)


def describe(error: psycopg.Error) -> str:
    """Its first line; the others quote statements and rows."""
    return " ".join((error.diag.message_primary or str(error)).strip().split("\n")[0].split())


def _parse(url: str) -> dict[str, str]:
    # libpq's own complaints quote the URL.
    malformed = InvalidInput(
        "the store's URL is not valid",
        remedy="write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or % in the "
        "password as %40, %2F or %25",
    )
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise malformed from None
    # A bare @ or / in a password spills the rest of it into the parts that get shown.
    spilled = "@" in parameters.get("host", "") + parameters.get("dbname", "")
    if spilled or not re.fullmatch("[0-9,]*", parameters.get("port", "")):
        raise malformed
    return parameters
