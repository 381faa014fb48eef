"""What one write has read, kept for the next while it provably holds.

A loop of enqueues, or of a worker's ticks, would otherwise spend a quarter of its statements on the
same answers.
"""

import sqlite3
from collections.abc import Hashable
from typing import Any

_SETTINGS_TABLES = ("reliq_meta", "reliq_queues")
_HARMLESS = ("UPDATE reliq_messages", "INSERT INTO reliq_attempts")  # They give out no id.
_MOST_ANSWERS = 1000


class WriteCache:
    """Any change empties it, by any connection, except the harmless ones that it is told of."""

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

    def note_statement(self, statement: str, changed_rows: int) -> None:
        """The count leaves out what a trigger changed, so that still empties it."""
        if statement.startswith(_HARMLESS):
            self._changes += changed_rows

    def note_insert(self, table: str, row_id: int) -> None:
        """Of one row."""
        if table not in _SETTINGS_TABLES:
            self._changes += 1
            if table in self._answers:
                self._answers[table] = max(self._answers[table], row_id)
