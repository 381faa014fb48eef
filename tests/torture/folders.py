"""What a power loss does to folders, and to files other than SQLite's own.

A new name, a rename or a removal is safe only once its folder is synced. A file's contents are
safe only once the file is. Real file systems often keep more, but POSIX promises no more.
"""

import os
import shutil
from collections import Counter
from pathlib import Path

# shim.py deals with their sectors. Once removed they stay so, as the shim keeps no copy.
_SQLITES = ("reliq.db", "reliq.db-wal", "reliq.db-journal")


class Folders:
    def __init__(self, disk, shim_folder):
        self._disk, self._shim_folder = disk, shim_folder
        self.count_as_synced()

    def count_as_synced(self):
        """All that is there now. No process of the trial may be running."""
        self._synced = {}  # by kind and inode, as the shim would copy it
        for path in [self._disk, *self._disk.rglob("*")]:
            if path.is_dir():
                entries = (f"{inode} {name}\n" for name, inode in _entries(path).items())
                self._synced["folder", path.stat().st_ino] = "".join(entries).encode()
            elif path.is_file() and path.name not in _SQLITES:
                self._synced["file", path.stat().st_ino] = path.read_bytes()
        for copy in self._shim_folder.glob("synced.*"):
            copy.unlink()

    def lose_unsynced(self, rng, share):
        """Takes back this share of the changes. Returns how many of each kind."""
        copies = ([*copy.name.split(".")[1:], copy] for copy in self._shim_folder.glob("synced.*"))
        for kind, inode, _, *ending, copy in sorted(copies, key=lambda each: int(each[2])):
            if ending != ["draft"]:
                self._synced[kind, int(inode)] = None if ending else copy.read_bytes()
        lost = Counter(self._lose_in(self._disk, rng, share))
        self.count_as_synced()
        return lost

    def _lose_in(self, folder, rng, share):
        now, listing = _entries(folder), self._synced.get(("folder", folder.stat().st_ino), b"")
        lines = (line.split(" ", 1) for line in (listing or b"").decode().splitlines())
        synced = now if listing is None else {name: int(inode) for inode, name in lines}
        for name in sorted((now.keys() | synced.keys()) - {".", ".."}):
            path, was = folder / name, synced.get(name)
            if was != now.get(name) and rng.random() < share:
                if name in now:
                    (shutil.rmtree if path.is_dir() else Path.unlink)(path)
                    yield "names"
                if self._synced.get(("file", was)) is not None and name not in _SQLITES:
                    path.touch(0o600)
                    path.write_bytes(self._synced["file", was])
                    yield "removals"
            elif path.is_dir():
                yield from self._lose_in(path, rng, share)
            elif path.is_file() and name not in _SQLITES and rng.random() < share:
                written, safe = path.read_bytes(), self._synced.get(("file", now[name]), b"")
                if safe not in (None, written):
                    cut = safe + written[len(safe) : rng.randint(0, len(written))]
                    zeros = safe.ljust(len(written), b"\0")
                    path.write_bytes(safe if share == 1 else rng.choice((safe, zeros, cut)))
                    yield "contents"


def _entries(folder):
    return {entry.name: entry.inode() for entry in os.scandir(folder)}
