"""What systemd, launchd and cron have in common: files to write, and a program to tell of them."""

import os
import pwd
import shlex
import stat
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reliq_store.model.errors import ReliqError
from reliq_store.tuples import NamedTuple

ROOT = Path("/")
# Longer than a worker takes: its --grace, and then the time that handlers get to exit.
STOP_SECONDS = 60


class Service(NamedTuple):
    store: str  # in words that anyone may read
    argv: Sequence[str]  # of the worker
    variables: str  # the text of its env file, which only its account may read
    account: pwd.struct_passwd


class Health(NamedTuple):
    state: str  # `running`, or the manager's word for what it is instead
    survives_reboot: bool
    survives_logout: bool
    remedy: str | None = None  # for what it doesn't survive


class Manager(ABC):
    """One that is `system` starts the service at boot, for any account. Only root can change it."""

    kind: str

    def __init__(self, name: str, *, system: bool = False) -> None:
        self.name, self.system = name, system
        folder = ROOT / "etc" if system else config_home()
        self.env_file = folder / "reliq" / f"{name}.{self.kind}.env"

    @property
    @abstractmethod
    def place(self) -> str:
        """Where its definition is."""

    @abstractmethod
    def definition(self, service: Service) -> str:
        """The unit, the job or the line."""

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def install(self, service: Service) -> None:
        """Writes it and starts it. If that fails, the files are as they were."""

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def health(self) -> Health: ...

    @abstractmethod
    def logs(self) -> str:
        """How to read what the worker prints."""


class _File(NamedTuple):
    data: bytes
    mode: int
    owner: int


class Files:
    """Writes files that are put back as they were if the block fails."""

    def __init__(self) -> None:
        self._before: dict[Path, _File | None] = {}

    @property
    def have_changed(self) -> bool:
        return bool(self._before)

    def write(self, path: Path, text: str, private_to: pwd.struct_passwd | None = None) -> None:
        before = _read(path)
        mode, owner = (0o600, private_to.pw_uid) if private_to else (0o644, os.geteuid())
        if (wanted := _File(text.encode(), mode, owner)) != before:
            _replace(path, wanted)
            self._before[path] = before

    def __enter__(self) -> "Files":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        for path, before in self._before.items() if kind else ():
            if before:
                _replace(path, before)
            else:
                path.unlink()


def _read(path: Path) -> _File | None:
    if not path.exists():
        return None
    status = path.stat()
    return _File(path.read_bytes(), stat.S_IMODE(status.st_mode), status.st_uid)


def _replace(path: Path, wanted: _File) -> None:
    """The new file is private until it is whole."""
    umask = os.umask(0o022)  # The service's account must be able to enter the folders.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    finally:
        os.umask(umask)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(wanted.data)
            file.flush()
            os.fchown(descriptor, wanted.owner, -1)
            os.fchmod(descriptor, wanted.mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def config_home() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    return Path(folder) if os.path.isabs(folder) else Path.home() / ".config"


def call(*argv: str, stdin: str = "") -> str:
    """Returns what it prints. Its complaint is in English, as some callers look at that."""
    env = {**os.environ, "LC_ALL": "C"}
    try:
        done = subprocess.run(argv, input=os.fsencode(stdin), capture_output=True, env=env)
    except FileNotFoundError:
        raise ReliqError(f"there is no {argv[0]} on PATH") from None
    if done.returncode:
        why = " ".join(os.fsdecode(done.stderr).split()) or f"exit {done.returncode}"
        raise ReliqError(f"{shlex.join(argv)} failed: {why}")
    return os.fsdecode(done.stdout)


def ask(*argv: str) -> str | None:
    """What it prints, or None if it fails."""
    try:
        return call(*argv)
    except ReliqError:
        return None
