"""A disk that a test can fill without touching any real one. Linux only."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

_MOUNT = 'mount -t tmpfs -o size=64m reliq-test "$0" && echo mounted && read -r until_closed'


@contextmanager
def small_disk(folder):
    """A tmpfs on `folder` where a private mount namespace is allowed, else a file size limit."""
    folder.mkdir()
    if shutil.which("unshare") and shutil.which("nsenter"):
        argv = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", _MOUNT, folder]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(argv, **pipes) as keeper:
            if keeper.stdout.readline():
                yield Tmpfs(folder, keeper.pid)
                return
    yield SizeLimit(folder)


class Tmpfs:
    """It exists only for the commands that go through `wrap`."""

    description = "a 64 MiB tmpfs in a private mount namespace"

    def __init__(self, folder, keeper):
        self.folder = folder
        self.from_outside = Path(f"/proc/{keeper}/root{folder}")
        self._keeper = keeper

    def wrap(self, argv):
        enter = ["nsenter", f"--target={self._keeper}", "--user", "--mount"]
        return [*enter, "--preserve-credentials", "env", "-C", self.folder.parent, *argv]

    @contextmanager
    def full(self, running=()):
        inside = self.from_outside
        assert os.stat(inside).st_dev != os.stat(self.folder).st_dev, "this is not our tmpfs"
        with open(inside / "filler", "wb", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        try:
            yield
        finally:
            (inside / "filler").unlink()


class SizeLimit:
    description = "RLIMIT_FSIZE, as no private mount namespace is allowed here"

    def __init__(self, folder):
        self.folder = self.from_outside = folder
        self._is_full = False

    def wrap(self, argv):
        return ["prlimit", "--fsize=1:", *argv] if self._is_full else argv

    @contextmanager
    def full(self, running=()):
        """`running` holds the Popen objects that must feel it too, and may change meanwhile."""
        usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)

        def limit(size):
            self._is_full = size != usual
            for process in list(running):
                with suppress(ProcessLookupError):
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, most))

        limit(1)
        try:
            yield
        finally:
            limit(usual)
