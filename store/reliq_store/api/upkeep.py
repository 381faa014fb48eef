"""Work on a store as a whole, for the commands. It is not public.

Each function imports its own part, as --help loads this module and needs none of them.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO

from reliq_store import lazy
from reliq_store.api.admin import AdminStore
from reliq_store.model.findings import Finding
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_store.admin.doctor import checks
    from reliq_store.admin.transfer import backup as backups
    from reliq_store.admin.transfer import exporting, importing

Progress = Callable[[int, int], None]  # told how much is done, and of how much


def examine(location: str | None, reliq: str) -> list[Finding]:
    return checks.examine(location, reliq)


def backup(location: str | None, path: str, progress: Progress, *, replace: bool) -> int:
    """Returns how many messages the copy has."""
    with Database.open(location, create=False) as database:
        return backups.backup(database, path, progress, replace=replace)


def export_to(location: str | None, path: str, progress: Progress, *, replace: bool) -> int:
    """Returns how many messages the file has."""
    with Database.open(location, create=False) as database:
        return exporting.export_to(database, path, progress, replace=replace)


def export(store: AdminStore, progress: Progress) -> AbstractContextManager[IO[bytes]]:
    """The export, in a temporary file."""
    return exporting.spooled(store.database, progress)


def import_into(
    location: str | None, stream: IO[bytes], on_read: Progress, on_copy: Progress
) -> int:
    """Returns how many messages came."""
    return importing.import_into(location, stream, on_read, on_copy)
