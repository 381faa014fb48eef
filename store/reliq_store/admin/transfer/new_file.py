"""Writing a file so that it appears whole and synced, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.text import quoted
from reliq_store.storage.sqlite.files import sync_path

_BESIDE_A_STORE = ("", "-wal", "-shm", "-journal", "-gate", "-turnstile")


@contextmanager
def new_file(path: str, store: str, *, replace: bool) -> Iterator[str]:
    """Gives the path of a private, empty draft, which becomes `path` if the block ends well."""
    target = os.path.realpath(path)
    _check_target(path, target, store, replace)
    folder = os.path.dirname(target)
    try:
        descriptor, draft = tempfile.mkstemp(".partial", ".reliq-", folder)
    except OSError as error:
        raise InvalidInput(
            f"can't make {quoted(path)}: {error.strerror}", remedy="check its folder"
        ) from None
    os.close(descriptor)
    try:
        yield draft
        sync_path(draft)
        os.replace(draft, target)
        sync_path(folder)
    except OSError as error:
        raise StoreFailure(f"can't write {quoted(path)}: {error.strerror}") from error
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _check_target(path: str, target: str, store: str, replace: bool) -> None:
    if target in [store + suffix for suffix in _BESIDE_A_STORE]:
        raise InvalidInput(
            f"{quoted(path)} is one of the store's own files", remedy="choose another name"
        )
    # SQLite would apply that log to whatever file next has the name.
    if os.path.exists(target + "-wal"):
        raise InvalidInput(
            f"{quoted(path)} has a -wal file, as a database in use has",
            remedy="choose another name",
        )
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise InvalidInput(
            f"{quoted(path)} is not a regular file", remedy="give the name of a new one"
        )
    if os.path.exists(path) and not replace:
        raise InvalidInput(f"{quoted(path)} already exists", remedy="--force replaces it")
