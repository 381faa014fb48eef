"""Running statements inside a read or a write that `backend.py` has begun."""

import json
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from reliq_store import lazy
from reliq_store.storage.backend import Backend, T
from reliq_store.storage.sqlite import library
from reliq_store.storage.sqlite.dialect import insert_statement, translate
from reliq_store.storage.sqlite.gate import Gate
from reliq_store.storage.sqlite.library import sqlite3

with lazy.imports():
    from reliq_store.storage.sqlite import user_sql

_STEPS_PER_HEARTBEAT = 10_000
_PAGES_PER_STEP = 2048
_ROWS_AT_ONCE = 25  # three times as fast as a row a statement
_SETTINGS_TABLES = ("reliq_meta", "reliq_queues")
_HARMLESS = ("UPDATE reliq_messages", "INSERT INTO reliq_attempts")  # They give out no id.
_RECORDS = ("reliq_journal", "reliq_attempts")
_OUTLOOK = "outlook"
_MOST_ANSWERS = 1000
_LAST_MESSAGE_ID = """
    SELECT max(CAST(value AS INTEGER), coalesce((SELECT max(id) FROM reliq_messages), 0))
    FROM reliq_meta WHERE name = 'last_gone_id'"""


class WriteCache:
    """What one write has read, kept for the next while it provably holds.

    A loop of enqueues, or of a worker's ticks, would otherwise spend a quarter of its statements on
    the same answers. Any change empties it, by any connection, except the harmless ones that it is
    told of. The outlook is the part that only plain transitions and their records are harmless to.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._answers: dict[Hashable, Any] = {}
        self._version = self._changes = -1
        self._is_writing = False

    def begin(self, data_version: int) -> None:
        """That number changes with each commit of another connection."""
        if data_version != self._version or len(self._answers) > _MOST_ANSWERS:
            self._answers.clear()
        self._version, self._is_writing = data_version, True

    def end(self, *, has_committed: bool) -> None:
        self._is_writing = False
        if not has_committed:
            self._answers.clear()

    def answers(self) -> dict[Hashable, Any]:
        """To look in and add to: settings by their query, and each table's last id by its name."""
        if not self._is_writing:
            return {}
        if (changes := self._connection.total_changes) != self._changes:
            self._answers.clear()
            self._changes = changes
        return self._answers

    def outlook(self) -> dict[Hashable, Any]:
        outlook: dict[Hashable, Any] = self.answers().setdefault(_OUTLOOK, {})
        return outlook

    def note_statement(self, statement: str, changed_rows: int, *, is_plain: bool) -> None:
        """The count leaves out what a trigger changed, so that still empties it."""
        if statement.startswith(_HARMLESS):
            self._changes += changed_rows
            if not is_plain:
                self._answers.pop(_OUTLOOK, None)

    def note_insert(self, table: str, row_id: int, count: int = 1) -> None:
        """`row_id` is the highest of theirs."""
        if table not in _SETTINGS_TABLES:
            self._changes += count
            if table not in _RECORDS:
                self._answers.pop(_OUTLOOK, None)
            if table in self._answers:
                self._answers[table] = max(self._answers[table], row_id)


class SqliteStatements(Backend):
    connection: sqlite3.Connection
    _cursor: sqlite3.Cursor
    _cache: WriteCache
    _gate: Gate
    _is_on_disk = True  # False for a private one, which shares no gate or log
    logs_in_rows = True
    log = "(SELECT * FROM reliq_journal UNION ALL SELECT * FROM reliq_unlogged) AS reliq_journal"

    def _execute(self, statement: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        self._gate.heartbeat()
        statement, takes_lists = translate(statement)
        if takes_lists:
            parameters = [json.dumps(p) if isinstance(p, list) else p for p in parameters]
        return self._cursor.execute(statement, parameters)

    def rows(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._execute(statement, parameters).fetchall()

    def settings(self, read: Callable[..., T], *arguments: Hashable) -> T:
        answers, query = self._cache.answers(), (read, arguments)
        answer: T | None = answers.get(query)
        if answer is None:
            answer = answers[query] = read(self, *arguments)
        return answer

    def outlook(self, statement: str, parameters: tuple[Hashable, ...] = ()) -> list[Any]:
        outlook, query = self._cache.outlook(), (statement, parameters)
        if query not in outlook:
            outlook[query] = self.rows(statement, parameters)
        rows: list[Any] = outlook[query]
        return rows

    def raw_rows(
        self, texts: Sequence[str], rest: str, parameters: Sequence[Any] = ()
    ) -> list[Any]:
        self.connection.text_factory = bytes
        try:
            return self.rows(f"SELECT {', '.join(texts)}{rest}", parameters)
        finally:
            self.connection.text_factory = str

    def run(self, statement: str, parameters: Sequence[Any] = (), *, is_plain: bool = False) -> int:
        changed_rows = self._execute(statement, parameters).rowcount
        self._cache.note_statement(statement, changed_rows, is_plain=is_plain)
        return changed_rows

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shared: Mapping[str, Any] | None = None,
    ) -> None:
        shared = shared or {}
        if len(rows) == 1 or (len(rows) == 2 and table == "reliq_journal"):  # as a tick has
            statement = insert_statement(table, tuple(shared), tuple(columns), len(rows))
            self._cursor.execute(statement, (*shared.values(), *chain(*rows)))
            self._cache.note_insert(table, self._cursor.lastrowid or 0, len(rows))
            return
        layout, values = (table, tuple(shared), tuple(columns)), tuple(shared.values())
        at_once = min(_ROWS_AT_ONCE, (library.MOST_PARAMETERS - len(shared)) // len(columns))
        grouped = len(rows) - len(rows) % at_once
        for start in range(0, grouped, at_once):
            self._gate.heartbeat()
            group = chain.from_iterable(rows[start : start + at_once])
            self._cursor.execute(insert_statement(*layout, at_once), (*values, *group))
        for row in rows[grouped:]:
            self._cursor.execute(insert_statement(*layout, 1), (*values, *row))
            self._cache.note_insert(table, self._cursor.lastrowid or 0)

    def new_ids(self, table: str, count: int) -> Sequence[int]:
        answers = self._cache.answers()
        if table not in answers:
            answers[table] = self.last_id(table)
        first = answers[table] + 1
        return range(first, first + count)

    def last_id(self, table: str) -> int:
        if table == "reliq_messages":
            return int(self.value(_LAST_MESSAGE_ID))
        is_log = table == "reliq_journal"
        unlogged = self.value("SELECT max(id) FROM reliq_unlogged") if is_log else None
        return (
            unlogged or self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)) or 0
        )

    def skip_ids(self, table: str, last: int) -> None:
        if last <= self.last_id(table):
            return
        if table == "reliq_messages":
            self.run("UPDATE reliq_meta SET value = ? WHERE name = 'last_gone_id'", (last,))
        else:
            self.run("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
            self.run("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", (table, last))

    def journal_enqueues(self) -> None:
        newest = self.outlook("SELECT sender FROM reliq_messages ORDER BY id DESC LIMIT 1")
        if newest and newest[0][0]:
            self.run("INSERT INTO reliq_journal SELECT * FROM reliq_unlogged")
            unlogged = "id IN (SELECT first_id FROM reliq_unlogged)"
            self.run(f"UPDATE reliq_messages SET sender = NULL WHERE {unlogged}")

    def identify(self) -> None:
        if self.value("SELECT 1 FROM sqlite_master WHERE name = 'reliq_meta'"):
            self.check_format()

    def copy_to(
        self, target: sqlite3.Connection, progress: Callable[[int, int], None] = lambda *_: None
    ) -> None:
        """Call it inside a read. `progress` is told how many pages are done, and of how many."""
        # Reading first pins the snapshot. Without one, every commit elsewhere restarts the copy.
        self.value("PRAGMA schema_version")
        self.connection.backup(
            target, pages=_PAGES_PER_STEP, progress=lambda _, left, n: progress(n - left, n)
        )

    @contextmanager
    def showing_progress(self) -> Iterator[None]:
        """For statements so long that waiters would take this writer for suspended."""
        heartbeat = self._gate.heartbeat_callback() if self._is_on_disk else None
        self.connection.set_progress_handler(heartbeat, _STEPS_PER_HEARTBEAT)
        try:
            yield
        finally:
            self.connection.set_progress_handler(None, 0)

    def now(self) -> int:
        return time.time_ns() // 1000

    def lock_format(self) -> None:
        """The gate already excludes every other writer."""

    def lock_store(self) -> None:
        """The gate already excludes every other writer."""

    def lock(self, names: Iterable[str], *, shared: bool = False) -> None:
        """The gate already excludes every other writer."""

    def try_lock(self, name: str) -> bool:
        return True

    def journal_mark(self) -> str:
        return str(self.last_id("reliq_journal"))

    def journal_until(self, mark: str) -> tuple[str, list[Any]]:
        return "reliq_journal.id + 0 <= ?", [int(mark)]

    def journal_since(self, mark: str) -> list[int]:
        query = f"SELECT id FROM {self.log} WHERE id > ? ORDER BY id"
        return [entry_id for (entry_id,) in self.rows(query, (int(mark),))]

    def check_user_sql(self, statement: str, parameters: Sequence[Any]) -> None:
        user_sql.check(self.connection, statement, parameters)

    def run_user_sql(self, statements: Iterable[tuple[str, Sequence[Any]]]) -> None:
        user_sql.run(self.connection, statements)
