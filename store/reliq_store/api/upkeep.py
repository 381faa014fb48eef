"""What `backup` calls."""

from collections.abc import Callable

from reliq_store import lazy
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_store.admin.transfer import backup as backups


def backup(
    location: str | None, path: str, progress: Callable[[int, int], None], *, replace: bool
) -> int:
    with Database.open(location, create=False) as database:
        return backups.backup(database, path, progress, replace=replace)
