"""Keeping leases fair when a write is long or the clock steps.

A holder that can't get through the gate leaves its renewal in a folder beside the store. Every
write applies those before it can find a lease lapsed, so a renewal never waits for other work.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress

from reliq_store.model.times import SECOND, micros
from reliq_store.storage.backend import Backend
from reliq_store.storage.sqlite.files import share_like_store

# Each kind of lease: its table, the column for its end, that for its holder, and which rows count.
_LEASES = (
    ("reliq_messages", "due_at", "token", "state = 'running'"),
    ("reliq_lingering", "due_at", "token", "TRUE"),
    ("reliq_transactions", "expires_at", "owner", "finished_at IS NULL"),
    ("reliq_tasks", "lease_until", "token", "token IS NOT NULL"),
    ("reliq_callers", "expires_at", "token", "expires_at > 0"),
    ("reliq_workers", "expires_at", "token", "TRUE"),
)
_SMALLEST_STEP = SECOND
_LONG_WRITE = SECOND // 2


class LeaseKeeper:
    def __init__(self, sql: Backend) -> None:
        self._sql = sql
        self._folder = sql.name + "-renewals"
        self._applied: set[str] = set()
        self._began_at = self._began_ns = 0

    def leave_renewal(self, tokens: Sequence[int], seconds: float) -> bool:
        """False if it could not be left."""
        name = f"{self._sql.now() + micros(seconds)}-{os.urandom(8).hex()}"
        draft = os.path.join(self._folder, "." + name)
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            share_like_store(self._folder, self._sql.name)
            with open(draft, "x") as file:
                json.dump(list(tokens), file)
            share_like_store(draft, self._sql.name)
            os.rename(draft, os.path.join(self._folder, name))
        except OSError:
            return False
        return True

    def apply_renewals(self) -> None:
        if not os.access(self._folder, os.F_OK):
            return
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                if not name.startswith(".") and name not in self._applied:
                    self._apply(name)

    def _apply(self, name: str) -> None:
        self._applied.add(name)
        with suppress(ValueError), open(os.path.join(self._folder, name)) as file:
            # A power cut can leave the file empty, but then its holder is gone too.
            until, tokens = int(name.partition("-")[0]), json.load(file)
            for table, end, holder, live in _LEASES:
                rows = f"{live} AND {holder} = ANY(?) AND {end} < ?"
                self._sql.run(f"UPDATE {table} SET {end} = ? WHERE {rows}", (until, tokens, until))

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
            for table, end, _, live in _LEASES:
                # One that 0.1 granted after a step back is right as it is, and would now be over.
                rows = f"{live} AND {end} IS NOT NULL AND (? > 0 OR {end} + ? > ?)"
                parameters = (step, step, step, self._began_at)
                self._sql.run(f"UPDATE {table} SET {end} = {end} + ? WHERE {rows}", parameters)

    def before_commit(self) -> None:
        """A consumer can't ack while a write is under way, so a long one's time doesn't count."""
        held = (time.monotonic_ns() - self._began_ns) // 1000
        if held < _LONG_WRITE:
            return
        self.apply_renewals()  # The next writer may be a 0.1 process, which would not.
        for table, end, _, live in _LEASES:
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
