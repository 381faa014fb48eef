"""Writing one state of a store as JSON lines."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from reliq_store.admin.transfer import Progress, kinds
from reliq_store.admin.transfer.new_file import new_file
from reliq_store.model.dates import format_time
from reliq_store.model.errors import StoreFailure
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

# ASCII, so that nothing in an export can act on a terminal.
_encode = json.JSONEncoder(separators=(",", ":")).encode


def export_to(database: Database, path: str, progress: Progress, *, replace: bool = False) -> int:
    """Returns how many messages the file has."""
    if not database.backend.exists:
        raise StoreFailure(
            f"there is no store at {database.backend.name} to export", remedy="check --db"
        )
    with new_file(path, database.location, replace=replace) as draft, open(draft, "wb") as file:
        return database.read(_write, file, progress)


@contextmanager
def spooled(database: Database, progress: Progress) -> Iterator[IO[bytes]]:
    """The export in a temporary file, so that whoever reads it slowly pins no snapshot."""
    with ExitStack() as stack:
        try:
            spool = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            with open(spool.fileno(), "wb", closefd=False) as file:
                database.read(_write, file, progress)
        except OSError as error:
            raise StoreFailure(
                f"can't hold the export in TMPDIR: {error.strerror}",
                remedy="export to a file instead",
            ) from error
        spool.seek(0)
        yield spool


def _write(view: Snapshot, file: IO[bytes], progress: Progress) -> int:
    file.seek(0)  # A read can be begun again.
    file.truncate()

    def put(record: dict[str, object]) -> None:
        file.write(_encode(record).encode() + b"\n")

    total = kinds.count(view)
    put(
        {
            "type": kinds.HEADER,
            "version": kinds.VERSION,
            "exported_at": format_time(view.now),
            "records": total,
            "last_ids": {name: view.sql.last_id(table) for name, table in kinds.NUMBERED.items()},
        }
    )
    written = messages = 0
    for kind in kinds.KINDS:
        for page in kind.pages(view):
            for row in page:
                put(kind.dump(row))
            written += len(page)
            messages += len(page) if kind is kinds.MESSAGE else 0
            progress(written, total)
    put({"type": kinds.END})
    return messages
