"""Writing a file so that it appears whole and synced, or not at all."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.text import quoted
from reliq_store.storage.sqlite.files import sync_path

_BESIDE_A_STORE = ("", "-wal", "-shm", "-journal", "-gate")
# Each draft is locked while it is written. Those of reliq 0.1 are not, and have another prefix.
_PREFIX, _SUFFIX = ".reliq-draft-", ".partial"


@contextmanager
def new_file(path: str, store: str, *, replace: bool) -> Iterator[str]:
    """Gives the path of a private, empty draft, which becomes `path` if the block ends well."""
    target = os.path.realpath(path)
    _check_target(path, target, store, replace)
    folder = os.path.dirname(target)
    _remove_abandoned_drafts(folder)
    try:
        descriptor, draft = _locked_draft(folder)
    except OSError as error:
        raise InvalidInput(
            f"can't make {quoted(path)}: {error.strerror}", remedy="check its folder"
        ) from None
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
        os.close(descriptor)


def _locked_draft(folder: str) -> tuple[int, str]:
    while True:
        descriptor, draft = tempfile.mkstemp(_SUFFIX, _PREFIX, folder)
        with suppress(OSError):  # Where there are no locks, no draft is ever taken for abandoned.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.path.exists(draft):  # Else another process removed it before it was locked.
            return descriptor, draft
        os.close(descriptor)


def _remove_abandoned_drafts(folder: str) -> None:
    """Those of writers that were killed."""
    for draft in glob(f"{escape(folder)}/{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError):
            descriptor = os.open(draft, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(draft)
            finally:
                os.close(descriptor)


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
