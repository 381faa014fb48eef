"""Keeping leases fair when a write is long or the clock steps.

A holder that can't get through the gate leaves its renewal in a folder beside the store. Every
write applies those before it can find a lease lapsed, so a renewal never waits for other work.
"""

import os
import time
from contextlib import suppress

from reliq_store.model.times import SECOND, micros
from reliq_store.storage.backend import Backend
from reliq_store.storage.sqlite.files import share_like_store

# What runs out: each table, its column, and which rows count.
_DEADLINES = (
    ("reliq_holders", "expires_at", "expires_at > 0"),
    ("reliq_messages", "due_at", "state = 'running'"),
    ("reliq_transactions", "expires_at", "finished_at IS NULL"),
)
_SMALLEST_STEP = SECOND
_LONG_WRITE = SECOND // 2


class Leases:
    def __init__(self, sql: Backend) -> None:
        self._sql = sql
        self._folder = sql.name + "-renewals"
        self._applied: set[str] = set()
        self._began_at = self._began_ns = 0

    def leave_renewal(self, token: int, seconds: float) -> bool:
        """An empty file, whose name says it all. False if it could not be left."""
        name = f"{self._sql.now() + micros(seconds)}-{token}"
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            share_like_store(self._folder, self._sql.name)
            os.close(os.open(os.path.join(self._folder, name), os.O_WRONLY | os.O_CREAT, 0o600))
        except OSError:
            return False
        return True

    def apply_renewals(self) -> None:
        if not os.access(self._folder, os.F_OK):
            return
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                if name not in self._applied:
                    self._apply(name)

    def _apply(self, name: str) -> None:
        self._applied.add(name)
        with suppress(ValueError):
            until, token = map(int, name.split("-"))
            query = "UPDATE reliq_holders SET expires_at = ? WHERE token = ? AND expires_at < ?"
            self._sql.run(query, (until, token, until))

    def begin(self) -> None:
        """At the start of each write."""
        self._applied.clear()
        self._began_ns, self._began_at = time.monotonic_ns(), self._sql.now()
        self._follow_clock(self._sql.meta.get("clock"))

    def _follow_clock(self, noted: str | None) -> None:
        """Holders go by the monotonic clock, so leases move with any step of the other.

        `noted` is how far apart the two were at the last write, and in which boot.
        """
        before = self._began_ns // 1000
        offset = self._began_at - before
        noted_offset, _, noted_boot = (noted or "0").partition(" ")
        step = offset - int(noted_offset)
        if abs(step) < _SMALLEST_STEP:
            return
        if time.monotonic_ns() // 1000 - before > _SMALLEST_STEP // 100:  # It was preempted.
            return
        boot = _boot_id()
        self._sql.run(
            "INSERT OR REPLACE INTO reliq_meta VALUES ('clock', ?)", (f"{offset} {boot}",)
        )
        if boot and boot == noted_boot:
            for table, end, live in _DEADLINES:
                rows = f"{live} AND {end} IS NOT NULL"
                self._sql.run(f"UPDATE {table} SET {end} = {end} + ? WHERE {rows}", (step,))

    def before_commit(self) -> None:
        """A consumer can't ack while a write is under way, so a long one's time doesn't count."""
        held = (time.monotonic_ns() - self._began_ns) // 1000
        if held < _LONG_WRITE:
            return
        for table, end, live in _DEADLINES:
            self._sql.run(
                f"UPDATE {table} SET {end} = {end} + ? WHERE {live} AND {end} BETWEEN ? AND ?",
                (held, self._began_at, self._began_at + 2 * held),
            )

    def after_commit(self) -> None:
        if self._applied:
            with suppress(OSError):
                while self._applied:
                    os.unlink(os.path.join(self._folder, self._applied.pop()))
                os.rmdir(self._folder)


def _boot_id() -> str:
    """Empty where the system has none to read. A reboot must not pass for a step."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as file:
        return file.read().strip()
    return ""
