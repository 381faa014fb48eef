"""The store's file, and the file system under it."""

import os
import sys

from reliq_store.model.errors import StoreFailure
from reliq_store.storage.sqlite.gate import share_like_store

NETWORK_OVERRIDE = "RELIQ_ALLOW_NETWORK_FS"
NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "webdav", "afs", "ceph", "lustre"}
    | {"fuse.sshfs", "fuse.glusterfs", "fuse.s3fs", "fuse.gcsfuse", "fuse.rclone"}
)
MOUNT_TABLE = "/proc/self/mounts"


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
    import ctypes

    while not os.path.exists(path):
        path = os.path.dirname(path)
    statfs = ctypes.CDLL(None)["statfs$INODE64" if os.uname().machine == "x86_64" else "statfs"]
    answer = ctypes.create_string_buffer(4096)
    if statfs(os.fsencode(path), answer) != 0:
        return None
    f_fstypename = answer.raw[72:88]
    return f_fstypename.partition(b"\0")[0].decode(errors="replace")


def refuse_network_file_system(path: str) -> None:
    kind = file_system_of(path)
    if kind in NETWORK_FILE_SYSTEMS and os.environ.get(NETWORK_OVERRIDE) != "1":
        raise StoreFailure(
            f"{path} is on {kind}, where SQLite's locks can't be trusted",
            remedy=f"use a local disk or PostgreSQL, or set {NETWORK_OVERRIDE}=1 if only this "
            "host ever opens it",
        )


def make_private_folders(folder: str) -> None:
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder)
        make_private_folders(parent)
        os.makedirs(folder, 0o700, exist_ok=True)
        sync_path(parent)


def make_private_file(path: str) -> None:
    """Call it under the gate: closing a file that SQLite has open would drop SQLite's locks."""
    if not os.path.exists(path):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        sync_path(os.path.dirname(path))


def sync_path(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def free_read_only_companions(path: str) -> None:
    """SQLite makes them with the store's mode, and leaves them behind if that is read-only."""
    for companion in (f"{path}-wal", f"{path}-shm"):
        if not os.access(companion, os.W_OK) and os.access(path, os.W_OK):
            share_like_store(companion, path)
