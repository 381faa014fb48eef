"""Empty stores, without running the migrations for each: that is most of a short test's work."""

import itertools
import os
import tempfile
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import psycopg

from reliq_store import Store

_offers = {}  # by URL, what puts an empty store there

# The sequence moves at every change to a definition, even one that is rolled back.
_COUNT_DDL = """
    CREATE SCHEMA suite;
    CREATE SEQUENCE suite.ddl;
    CREATE FUNCTION suite.count() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
        AS $$ BEGIN PERFORM nextval('suite.ddl'); END $$;
    CREATE EVENT TRIGGER count ON ddl_command_start EXECUTE FUNCTION suite.count()"""
_RELATIONS = """
    SELECT relname::text, relkind::text, reltuples, pg_relation_size(oid) > 0 FROM pg_class
    WHERE relnamespace = to_regnamespace(%s) AND relkind IN ('r', 'S') ORDER BY 1"""


def open_store(location):
    """As `Store.open`, which a test of how a store is made must call instead."""
    if location in _offers:
        _offers.pop(location)()
    elif os.path.isdir(os.path.dirname(location)) and not os.path.lexists(location):
        with tempfile.NamedTemporaryFile(dir=os.path.dirname(location), buffering=0) as copy:
            copy.write(_empty_file())
            with suppress(FileExistsError):  # One of the test's processes has just made it.
                os.link(copy.name, location)
    return Store.open(location)


@cache
def _empty_file():
    with tempfile.TemporaryDirectory() as folder:
        Store.open(path := Path(folder, "reliq.db")).close()
        return path.read_bytes()


class Schemas:
    """One for each test. A store of which only the rows have changed is emptied for the next."""

    def __init__(self, url):
        self._url = url
        self._connection = None
        self._numbers = itertools.count(1)
        self._has_spare = False
        self._as_lent = None
        self._refill = None  # the statements that give the spare what a new store has
        self._connect()
        self._run(_COUNT_DDL)

    def close(self):
        self._connection.close()

    def new(self):
        self._connect()
        self._run(f"CREATE SCHEMA {(schema := f'test_{next(self._numbers)}')}")
        return schema

    @contextmanager
    def offering_store(self, schema, url):
        """Meanwhile `open_store(url)` takes the spare."""
        self._as_lent = None
        _offers[url] = partial(self._lend, schema, url, self._state(schema))
        yield
        _offers.pop(url, None)
        # The test may have restarted the server, or left a process that holds a lock.
        with suppress(psycopg.OperationalError):
            if self._as_lent == self._state(schema):
                self._take_back(schema)

    def _lend(self, schema, url, as_offered):
        self._connect()
        if self._state(schema) != as_offered:
            return
        if self._has_spare:
            self._run(f"DROP SCHEMA {schema}; ALTER SCHEMA spare RENAME TO {schema}")
            self._has_spare = False
        else:
            Store.open(url).close()
            self._refill = self._refill or list(self._contents(schema))
        self._as_lent = self._state(schema)

    def _contents(self, schema):
        for name, kind, _, has_pages in self._run(_RELATIONS, schema):
            if kind == "S":
                (place,) = self._run(f"SELECT last_value, is_called FROM {schema}.{name}")
                yield f"SELECT setval('spare.{name}', {place[0]}, {place[1]})"
            elif has_pages:
                literal = f"SELECT quote_literal(each) FROM {schema}.{name} AS each"
                for (row,) in self._run(literal):
                    yield f"INSERT INTO spare.{name} SELECT ({row}::spare.{name}).*"

    def _take_back(self, schema):
        """TRUNCATE, unlike DELETE, leaves no dead rows for the next test's scans to count."""
        relations = self._run(_RELATIONS, schema)
        used = [f"spare.{name}" for name, kind, _, is_used in relations if kind == "r" and is_used]
        rename = f"SET LOCAL lock_timeout = 100; ALTER SCHEMA {schema} RENAME TO spare"
        self._run(";".join([rename, f"TRUNCATE {', '.join(used)}", *self._refill]))
        self._has_spare = True

    def _state(self, schema):
        """It changes with any definition, and with the planner's statistics."""
        counts = [relation[:3] for relation in self._run(_RELATIONS, schema)]
        return self._run("SELECT last_value FROM suite.ddl"), counts

    def _connect(self):
        with suppress(psycopg.OperationalError):
            if self._connection:
                self._run("SELECT 1")
                return
        self._connection = psycopg.connect(self._url, autocommit=True)

    def _run(self, statement, *parameters):
        cursor = self._connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []
