"""Reaching the server, and saying what went wrong without ever showing a password."""

import os
import re
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from reliq_store.model.errors import InvalidInput, ReliqError, StoreFailure, Unavailable
from reliq_store.storage.postgres.connection import Connection, NoAnswer, Stalled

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
    "|no such (database|user)|unsupported startup parameter"  # PgBouncer's
)
_PROBE_SECONDS = 5
_FIRST_ANSWER_SECONDS = 10.0
# Before version 14, libpq can only tell a primary by its default for transactions.
_PRIMARY = "primary" if psycopg.pq.version() >= 140000 else "read-write"
_NOT_PRIMARY = re.compile("hot standby mode|session is read-only|writable connection")
_READ_ONLY = re.compile("^25006|^0A000.*during recovery")
_PASSING = ("08", "40", "53300", "55P03", "57", "25P03", "25P04")
_HAS_DEPENDANTS = "2BP01"
_REMEDIES = {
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
        given = self._parameters.get("target_session_attrs", os.environ.get("PGTARGETSESSIONATTRS"))
        self._target = given or "any"
        self._parameters = _UNLESS_GIVEN | self._parameters | {"client_encoding": "UTF8"}

    def connect(self, *, primary: bool) -> Connection:
        """With `primary` it passes over standbys, unless the URL itself says what to choose."""
        parameters: dict[str, Any] = dict(self._parameters)
        if primary and self._target == "any":
            parameters["target_session_attrs"] = _PRIMARY
        try:
            connection = Connection.connect(
                autocommit=True,
                cursor_factory=psycopg.RawCursor,
                prepare_threshold=None,
                **parameters,
            )
            connection.silence = _FIRST_ANSWER_SECONDS
            # A pooler greets with a made-up pid. Through one, the name of a prepared statement
            # could come to stand for another client's.
            (pid,) = connection.execute("SELECT pg_backend_pid()").fetchall()[0]
            connection.is_direct = is_direct = pid == connection.info.backend_pid
            connection.silence = None
            connection.diagnose = partial(
                _diagnose, self.conninfo_of(connection), pid if is_direct else None
            )
            return connection
        except psycopg.Error as error:
            if _NOT_PRIMARY.search(str(error)):
                raise self._read_only() from None
            cause = describe(error).rpartition("failed: ")[2].removeprefix("FATAL: ")
            if _REFUSALS.search(cause) or not isinstance(error, psycopg.OperationalError):
                raise StoreFailure(
                    f"can't use {self.name}: {cause}", remedy="check the URL"
                ) from None
            raise Unavailable(
                f"can't reach {self.name}: {cause}",
                remedy="check that the server is up, and try again",
            ) from None

    def conninfo_of(self, connection: Connection) -> str:
        """Leads to the very server that the connection has reached."""
        info = connection.info
        address = {"host": info.host, "hostaddr": info.hostaddr, "port": str(info.port)}
        return make_conninfo("", **self._parameters | address | {"target_session_attrs": "any"})

    def is_demoted(self, connection: Connection) -> bool:
        """Whether the URL asks for a server that takes writes by default, and this has stopped."""
        return (
            self._target == "read-write"
            and connection.info.parameter_status("default_transaction_read_only") == "on"
        )

    def _read_only(self) -> Unavailable:
        return Unavailable(
            f"{self.name} is read-only", remedy="try again, or name the primary server in the URL"
        )

    def explain(self, error: psycopg.Error) -> ReliqError:
        """For an error before any commit, so nothing has happened."""
        code = error.sqlstate or ""
        if _READ_ONLY.match(f"{code} {describe(error)}"):
            return self._read_only()
        if code.startswith(_PASSING) or (not code and isinstance(error, psycopg.OperationalError)):
            return Unavailable(f"{self.name} is unavailable: {describe(error)}", remedy="try again")
        if code == _HAS_DEPENDANTS:
            dependants = "; ".join((error.diag.message_detail or "").splitlines())
            cause = f"{self.name} can't be migrated, as {dependants}"
            return StoreFailure(cause, remedy="drop that, run reliq migrate, and make it anew")
        cause, remedy = _REMEDIES.get(code, (f"failed: {describe(error)}", None))
        return StoreFailure(f"{self.name} {cause}", remedy=remedy)


def _diagnose(conninfo: str, pid: int | None) -> NoAnswer | None:
    """None if the server answers, and its process `pid` is not waiting for the client."""
    query = """SELECT 1 FROM pg_stat_activity
               WHERE pid = %s AND wait_event_type IS DISTINCT FROM 'Client'"""
    try:
        probe = Connection.connect(conninfo, autocommit=True, connect_timeout=_PROBE_SECONDS)
        with probe:
            is_working = probe.execute(query, (pid,)).fetchall()
        return None if is_working or pid is None else Stalled()
    except (psycopg.errors.ConnectionTimeout, NoAnswer):
        return NoAnswer()
    except (psycopg.Error, OSError):
        # A refusal, as for too many connections, is an answer. A dead server resets its sockets.
        return None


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
