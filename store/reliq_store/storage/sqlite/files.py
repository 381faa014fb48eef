"""The store's files, and the file system under them."""

import errno
import fcntl
import os
import sys
import time
from contextlib import closing, suppress

from reliq_store import lazy
from reliq_store.model.errors import StoreFailure, StoreGone
from reliq_store.storage.sqlite.library import sqlite3

with lazy.imports():
    import ctypes
    from urllib import parse

NETWORK_OVERRIDE = "RELIQ_ALLOW_NETWORK_FS"
NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "afs", "ceph", "lustre"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.rclone"}
)
# Folders that a virtual machine shares with its host, as under Docker Desktop and WSL.
SHARED_FOLDERS = frozenset({"virtiofs", "9p"})
MOUNT_TABLE = "/proc/self/mounts"
# A change this soon after another may get the same timestamp: within a tick of the kernel's clock,
# or on a file system that keeps whole seconds.
_TICK_NS = 20_000_000
_COARSEST_NS = 2_000_000_000


def file_system_of(path: str) -> str | None:
    """The type of the file system that holds `path`, or will; None if the system won't say."""
    if sys.platform == "darwin":
        return _darwin_file_system(path)
    try:
        with open(MOUNT_TABLE, "rb") as table:
            mounts = [line.split()[1:3] for line in table]
    except OSError:
        return None
    wanted = os.fsencode(path).replace(b"\\", rb"\134").replace(b" ", rb"\040") + b"/"
    # Of two mounts on one point, the later hides the earlier.
    above = {point: kind for point, kind in mounts if wanted.startswith(point.rstrip(b"/") + b"/")}
    return above[max(above, key=len)].decode() if above else None


def _darwin_file_system(path: str) -> str | None:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    statfs = ctypes.CDLL(None)["statfs$INODE64" if os.uname().machine == "x86_64" else "statfs"]
    answer = ctypes.create_string_buffer(4096)
    if statfs(os.fsencode(path), answer) != 0:
        return None
    f_fstypename = answer.raw[72:88]
    return f_fstypename.partition(b"\0")[0].decode(errors="replace")


def check_file_system(path: str) -> StoreFailure | None:
    """Raises if the store must not be opened. Otherwise returns any reason not to write to it."""
    kind = file_system_of(path)
    if kind not in NETWORK_FILE_SYSTEMS | SHARED_FOLDERS or os.environ.get(NETWORK_OVERRIDE) == "1":
        return None
    refusal = StoreFailure(
        f"{path} is on {kind}, where SQLite's locks can't be trusted",
        remedy="use a local disk, a Docker volume or PostgreSQL, "
        f"or set {NETWORK_OVERRIDE}=1 if only this machine ever opens it",
    )
    if kind in SHARED_FOLDERS:
        return refusal
    raise refusal


def exists(path: str) -> bool:
    """Unlike os.path.exists, it doesn't take a folder that we may not enter for an empty one."""
    try:
        os.stat(path)
    except FileNotFoundError:
        return False
    return True


def uri(path: str, options: str) -> str:
    return f"file:{parse.quote(os.fsencode(path))}?{options}"


def identity(file: str | int) -> tuple[int, int] | None:
    """No other file can have it while this one is open. None if there is no such file."""
    try:
        status = os.stat(file)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EBADF):
            return None
        raise
    return status.st_dev, status.st_ino


def make_private_folders(folder: str) -> None:
    """It syncs even those that exist, as whoever made one may have been killed before its sync."""
    parent = os.path.dirname(folder)
    if not os.path.isdir(folder):
        make_private_folders(parent)
        os.makedirs(folder, 0o700, exist_ok=True)
        sync_path(parent)
    elif os.stat(folder).st_mode & 0o777 == 0o700 and parent != folder:
        make_private_folders(parent)
        with suppress(PermissionError):  # Then this user did not make it.
            sync_path(parent)


def make_private_file(path: str) -> None:
    """Call it under the gate: closing a file that SQLite has open would drop SQLite's locks."""
    if not os.path.exists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        sync_path(os.path.dirname(path))


def make_private_if_empty(path: str) -> None:
    """For a file that is about to become a store, as one from `touch` is."""
    if os.path.isfile(path) and not os.path.getsize(path):
        with suppress(PermissionError):  # It is another user's, and so is the choice.
            os.chmod(path, os.stat(path).st_mode & 0o600)


def sync_path(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS fsync stops at the drive's cache. Not every file system there can flush it.
        if hasattr(fcntl, "F_FULLFSYNC"):
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def share_like_store(path: str, store_path: str) -> None:
    """Lets whoever may use the store use a file beside it, even one that root made."""
    try:
        store = os.stat(store_path)
        mode = store.st_mode & 0o666
        os.chmod(path, mode | (mode & 0o444) >> 2 if os.path.isdir(path) else mode)
        os.chown(path, store.st_uid if os.geteuid() == 0 else -1, store.st_gid)
    except (FileNotFoundError, PermissionError):
        pass  # The store is about to be made by this user, or it is not ours to give away.


def free_read_only_companions(path: str) -> None:
    """SQLite makes them with the store's mode, and leaves them behind if that is read-only."""
    for companion in (f"{path}-wal", f"{path}-shm"):
        if not os.access(companion, os.W_OK) and os.access(path, os.W_OK):
            share_like_store(companion, path)


def version_of(folder: str) -> tuple[int, int, int] | None:
    """It differs once an entry has come or gone. None if that can't be promised just now."""
    now = time.time_ns()
    try:
        status = os.stat(folder)
    except OSError:
        return None
    changed_at = status.st_ctime_ns
    is_settled = now - changed_at > (_TICK_NS if changed_at % 1_000_000 else _COARSEST_NS)
    return (status.st_dev, status.st_ino, changed_at) if is_settled else None


class OpenFiles:
    """Notices that a store's files were deleted, moved or replaced.

    SQLite goes on using the files that it has open, so its commits would reach nobody else.
    """

    def __init__(self, store_path: str) -> None:
        self._path = store_path
        self._folder = os.path.dirname(store_path)
        self._identities: dict[str, tuple[int, int]] = {}
        self._checked_folder: tuple[int, int, int] | None = None  # as it was at the last full check

    def note(self) -> None:
        """Call it inside a transaction. From then on, SQLite removes none of these files."""
        for path in (self._path, f"{self._path}-wal", f"{self._path}-shm"):
            if found := identity(path):
                self._identities.setdefault(path, found)

    def changed(self) -> list[str]:
        return [path for path, noted in self._identities.items() if identity(path) != noted]

    def check(self) -> None:
        """While the folder is unchanged, so are its entries.

        That spares the log a stat, after which Linux gives its next write a new timestamp, and the
        commit must sync its inode too.
        """
        folder = version_of(self._folder)
        if folder and folder == self._checked_folder:
            return
        if changed := self.changed():
            raise StoreGone(
                f"{changed[0]} was deleted, moved or replaced while it was in use",
                remedy="stop all that use the store, and start them again",
            )
        self._checked_folder = folder

    def abandon(self, connection: sqlite3.Connection) -> None:
        """Closes the connection, keeping its commits if that can't harm another process's."""
        changed = self.changed()
        with suppress(sqlite3.Error):
            if not any(map(identity, changed)):
                # Nothing has taken their place. SQLite would leave a moved file without its log.
                if changed == [self._path]:
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            elif self._path not in changed:
                # The last to close would checkpoint the old log and delete the new one. A
                # read-only connection does neither, so one is opened to be the last.
                with closing(sqlite3.connect(uri(self._path, "mode=ro"), uri=True)) as last:
                    with suppress(sqlite3.Error):
                        last.execute("PRAGMA schema_version").fetchall()
                    connection.close()
        connection.close()
