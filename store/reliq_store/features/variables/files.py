"""Files that hold what a stored command needs, and what the store must never see.

A file is named after its contents, so callers with the same variables share one. A caller holds a
shared lock on it from before it commits a message until it closes the store. Whoever deletes a file
holds an exclusive one while it asks the store if any message needs it. So none is deleted between
being written and being needed.
"""

import fcntl
import os
import stat
from _blake2 import blake2b  # hashlib takes longer to import than all of this takes to run.
from functools import partial

from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.rows import in_ci
from reliq_store.storage.database import Database
from reliq_store.storage.location import DEFAULT_LOCATION
from reliq_store.storage.sqlite.files import make_private_folders, sync_path

_KEY_BYTES = 32
_held: dict[int, str] = {}  # the names of the files that this process has locked, by descriptor


class Gone(InvalidInput):
    """A command can't start, as what its caller saved for it can't be read."""


def save(database: Database, data: bytes) -> str:
    """Syncs a file with this data, and holds it until the store is closed. Returns its name.

    The name is a path, which for a file beside the store is relative, so that both can be moved.
    """
    folder = f"{_prefix(database)}{os.geteuid()}"
    path = path_of(folder, database.location)
    try:
        # Keyed, or the name in the store would let its readers test guesses at a password.
        digest = blake2b(data, key=_prepare(path), digest_size=16).hexdigest()
        name = f"{folder}/{digest}-{len(data)}"
        descriptor = _hold(path_of(name, database.location))
        _held[descriptor] = name
        database.at_close.append(partial(_release, descriptor))
        # Callers that race here write the same bytes to the same places.
        with open(descriptor, "r+b", closefd=False) as file:
            if file.read(len(data)) != data:
                file.seek(0)
                file.write(data)
        os.fsync(descriptor)
        sync_path(path)
    except OSError as error:
        raise StoreFailure(
            f"can't save the command's variables or input in {path}: {error.strerror}",
            remedy="make room there, or give --worker-env",
        ) from None
    return name


def _prefix(database: Database) -> str:
    """Of the folder for new files. A user's id completes it."""
    if in_ci():  # A job's cache, which may well hold the store, is shared with other jobs.
        parent = os.environ.get("TMPDIR") or "/tmp"
    elif database.backend.spans_hosts:
        parent = os.path.dirname(os.path.expanduser(DEFAULT_LOCATION))
    else:
        return f"{os.path.basename(database.location)}-variables-"
    return os.path.join(os.path.abspath(parent), _tag(database))


def _tag(database: Database) -> str:
    """No two stores have the same, not even a store and its copy."""
    identity = database.backend.name
    if database.backend.spans_hosts:  # One database can have a store in each schema.
        query = "SELECT 'reliq_meta'::regclass::oid"
        identity += f" {database.read(lambda view: view.sql.value(query))}"
    return f"reliq-{blake2b(os.fsencode(identity), digest_size=8).hexdigest()}-variables-"


def _prepare(folder: str) -> bytes:
    """Returns the folder's key."""
    make_private_folders(folder)
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        raise StoreFailure(f"{folder} is not a folder of this user's", remedy="remove it")
    with open(f"{folder}/.key", "a+b", 0, opener=partial(os.open, mode=0o600)) as file:
        if file.tell() < _KEY_BYTES:
            with open(f"{folder}/.gitignore", "w", opener=partial(os.open, mode=0o600)) as ignored:
                ignored.write("*\n")
            file.write(os.urandom(_KEY_BYTES))  # Of two that race, the first to append wins.
        return os.pread(file.fileno(), _KEY_BYTES, 0)


def _hold(path: str) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # It was deleted while this waited for the lock.


def _release(descriptor: int) -> None:
    del _held[descriptor]
    fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked process may still have the descriptor.
    os.close(descriptor)


def path_of(name: str, location: str) -> str:
    return os.path.join(os.path.dirname(location), name)


def read(name: str, location: str) -> bytes:
    """Raises OSError unless the file is whole, and belongs to whoever saved it or reads it."""
    held = next((descriptor for descriptor, each in _held.items() if each == name), None)
    with open(path_of(name, location) if held is None else os.dup(held), "rb") as file:
        status = os.fstat(file.fileno())
        # Anyone can make a folder in /tmp, once that has been emptied.
        is_trusted = f"-{status.st_uid}/" in name or status.st_uid == os.geteuid()
        if not (is_trusted and name.endswith(f"-{status.st_size}")):
            raise OSError(0, "it is not the file that was saved")
        return os.pread(file.fileno(), status.st_size, 0)
