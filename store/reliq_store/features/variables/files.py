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
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.rows import in_ci
from reliq_store.storage.database import Database
from reliq_store.storage.location import DEFAULT_LOCATION
from reliq_store.storage.sqlite.files import make_private_folders, sync_path

KEY = ".key"
_KEY_BYTES = 32
_held: dict[int, str] = {}  # the paths of the files that this process has locked, by descriptor


class Gone(InvalidInput):
    """A command can't start, as what its caller saved for it can't be read."""


def hold(database: Database, data: bytes) -> tuple[str, Callable[[], None]]:
    """Syncs a file with this data. Returns its path, and what releases the lock on it."""
    lasting, temporary = _folders(database)
    folder = temporary if in_ci() else lasting  # A job's cache, store and all, is shared.
    try:
        # Keyed, or the name in the store would let its readers test guesses at a password.
        digest = blake2b(data, key=_prepare(folder), digest_size=16).hexdigest()
        path = f"{folder}/{digest}-{len(data)}"
        descriptor = _open_shared(path)
        try:
            # Callers that race here write the same bytes to the same places.
            with open(descriptor, "r+b", closefd=False) as file:
                if file.read(len(data)) != data:
                    file.seek(0)
                    file.write(data)
            os.fsync(descriptor)
            sync_path(folder)
        except BaseException:
            os.close(descriptor)
            raise
    except OSError as error:
        raise StoreFailure(
            f"can't save the command's variables or input in {folder}: {error.strerror}",
            remedy="put that right, or give --worker-env to save no variables",
        ) from None
    _held[descriptor] = path
    return path, partial(_release, descriptor)


def _folders(database: Database) -> tuple[str, str]:
    """This user's: the usual one, and that for CI. No other store has them, not even a copy."""
    identity = database.backend.name
    if database.backend.spans_hosts:  # One database can have a store in each schema.
        query = "SELECT 'reliq_meta'::regclass::oid"
        identity += f" {database.read(lambda view: view.sql.value(query))}"
    ending = f"-variables-{os.geteuid()}"
    name = f"reliq-{blake2b(os.fsencode(identity), digest_size=8).hexdigest()}{ending}"
    temporary = os.path.join(os.environ.get("TMPDIR", ""), name)
    temporary = temporary if os.path.isabs(temporary) else f"/tmp/{name}"
    if not database.backend.spans_hosts:
        return database.location + ending, temporary
    state = os.path.dirname(os.path.expanduser(DEFAULT_LOCATION))
    return f"{state}/{name}" if os.path.isabs(state) else temporary, temporary


def deletable(database: Database, paths: Iterable[str]) -> list[str]:
    """Where this store's folders have them, whoever made those. A copy leaves its original's."""
    # On NFS, a process's own locks would not stop it.
    if not (paths := [path for path in paths if path not in _held.values()]):
        return []
    own = {_stem(folder) for folder in _folders(database)}
    beside = os.path.basename(database.location) + "-variables"
    return [
        _beside(path, database.location) if stem == beside else path
        for path in paths
        if (stem := _stem(os.path.dirname(path))) in own
    ]


def _stem(folder: str) -> str:
    """Its name, less the user's id."""
    return os.path.basename(folder).rpartition("-")[0]


def every_path(database: Database) -> list[str]:
    """Of this user's files."""
    paths = []
    for folder in set(_folders(database)) if database.backend.exists else ():
        with suppress(FileNotFoundError):
            if _is_own(folder):
                paths += [f"{folder}/{name}" for name in os.listdir(folder) if name[0] != "."]
    return paths


def _is_own(folder: str) -> bool:
    status = os.lstat(folder)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()


def _prepare(folder: str) -> bytes:
    """Returns the folder's key. That is written last, so it shows that all the rest is synced."""
    key = f"{folder}/{KEY}"
    if not os.path.exists(key):
        make_private_folders(folder)
    if not _is_own(folder):
        raise StoreFailure(f"{folder} is not a folder of this user's", remedy="remove it")
    private = partial(os.open, mode=0o600)
    with open(key, "a+b", 0, opener=private) as file:
        if file.tell() < _KEY_BYTES:
            with open(f"{folder}/.gitignore", "ab", 0, opener=private) as ignored:
                ignored.write(b"*\n")
                os.fsync(ignored.fileno())
            sync_path(folder)
            file.write(os.urandom(_KEY_BYTES))  # Of two that race, the first to append wins.
            os.fsync(file.fileno())
        return os.pread(file.fileno(), _KEY_BYTES, 0)


def _open_shared(path: str) -> int:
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


def lock(path: str, until: ExitStack) -> bool:
    """For deleting it. False if it is gone, or if a caller has it."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        until.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return os.fstat(descriptor).st_nlink > 0


def _beside(path: str, location: str) -> str:
    return os.path.join(os.path.dirname(location), *path.split("/")[-2:])


def find(path: str, location: str) -> str:
    """Where the file is now: its folder may have been moved or renamed with the store."""
    folder, name = path.split("/")[-2:]
    renamed = f"{location}-variables-{folder.rpartition('-')[2]}/{name}"
    places = (_beside(path, location), renamed) if os.path.isabs(location) else ()
    return next(filter(os.path.exists, places), path)


def read(path: str, location: str) -> bytes:
    """Raises OSError unless the file is whole, and belongs to whoever saved it or reads it."""
    held = next((descriptor for descriptor, each in list(_held.items()) if each == path), None)
    with open(find(path, location) if held is None else os.dup(held), "rb") as file:
        status = os.fstat(file.fileno())
        # Anyone can make a folder in /tmp, once that has been emptied.
        is_trusted = os.path.dirname(path).endswith(f"-{status.st_uid}")
        is_whole = path.endswith(f"-{status.st_size}")
        if not (is_whole and (is_trusted or status.st_uid == os.geteuid())):
            raise OSError(0, "it is not the file that was saved")
        return os.pread(file.fileno(), status.st_size, 0)
