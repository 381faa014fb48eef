"""The harness's side of shim.c: shortages of processes, and what a power loss does to files."""

import struct
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from torture.folders import Folders

SECTOR = 512
BURNT = "(the fuse has burnt)"
_RECORD = struct.Struct(f"qq{SECTOR - 16}x{SECTOR}s")


def build(folder):
    library = folder / "shim.so"
    source = Path(__file__).with_name("shim.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return library


class Shim:
    def __init__(self, folder, store):
        self._folder, self._disk = folder, store.folder
        folder.mkdir()
        self.folders = Folders(store.folder, folder)

    @contextmanager
    def no_new_processes(self, pids):
        """Yields a function that says whether any of them has been refused one."""
        flags = [self._folder / f"short.{pid}" for pid in pids]
        for flag in flags:
            flag.touch()
        try:
            yield lambda: any(flag.stat().st_size for flag in flags)
        finally:
            for flag in flags:
                flag.unlink()

    @contextmanager
    def failing_syncs(self):
        flag = self._folder / "failing"
        flag.touch()
        try:
            yield
        finally:
            flag.unlink()

    def has_unsynced(self):
        return any(self._folder.glob("unsynced.*"))

    def lose_sectors(self, rng, share):
        """Puts this share of the store's unsynced ones back as they were at some time since.

        A share of 1 puts all back as they were synced. True if that changed anything.
        """
        has_changed = False
        for log in sorted(self._folder.glob("unsynced.*")):
            file = self._disk / log.name.removeprefix("unsynced.")
            written = file.read_bytes()
            left = _after_loss(written, list(_RECORD.iter_unpack(log.read_bytes())), rng, share)
            file.write_bytes(left)
            log.unlink()
            has_changed |= left != written
        return has_changed


def _after_loss(written, records, rng, share):
    def earlier(versions):
        return versions[0] if share == 1 else rng.choice(versions)

    content, sectors = bytearray(written), defaultdict(list)
    for offset, _, before in records:
        sectors[offset].append(before)
    for offset, versions in sectors.items():
        if rng.random() < share:
            content[offset : offset + SECTOR] = earlier(versions)
    sizes = [size for _, size, _ in records]
    size = earlier(sizes) if sizes and rng.random() < share else len(written)
    return bytes(content[: min(size, len(written))])
