"""Starting a command in a process group of its own, with the surroundings that it is due."""

import errno
import fcntl
import os
import resource
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache

from reliq_cli.process import destination, spawning
from reliq_cli.process.spawning import LENT_DESCRIPTOR, Exit, Spawn

_MOST_DESCRIPTORS = 1 << 20 if os.uname().sysname == "Linux" else 10240  # macOS's OPEN_MAX
_UNNOTICED_KIB = 4 << 10
_ENCODING = sys.getfilesystemencoding()


class Launcher:
    """It changes this process's folder, PATH and limits, so it is for the guardian alone."""

    def __init__(self, default_signals: Sequence[int]) -> None:
        self._default_signals = default_signals
        self._env = dict(os.environb)
        self._path: bytes | None = None  # as this process has it
        self._limit = _DescriptorLimit()
        self._peak_memory = _own_peak_memory()

    def launch(self, spawn: Spawn, descriptors: Mapping[int, int]) -> int:
        """Returns the pid. `descriptors` maps the command's to ours."""
        env = self._environment(spawn)
        if spawn.stdout_is_log:
            env[_encode(destination.LOG_VARIABLE)] = _encode(
                destination.identity(descriptors.get(1, 1))
            )
        argv = [_encode(word) for word in spawn.argv]
        if (path := _search_path(env)) != self._path:
            os.putenv(b"PATH", path)
            self._path = path
        if spawn.folder is not None:
            os.chdir(_encode(spawn.folder))
        if descriptors.get(LENT_DESCRIPTOR) == LENT_DESCRIPTOR:  # dup2 would do nothing.
            os.set_inheritable(LENT_DESCRIPTOR, True)
        self._forget_peak_memory()
        own_umask = None if spawn.umask is None else os.umask(spawn.umask)
        try:
            if not self._limit.is_raised:
                return self._spawn(argv, env, descriptors)
            with self._limit.lowered(descriptors) as within_limit:
                return self._spawn(argv, env, within_limit)
        finally:
            if own_umask is not None:
                os.umask(own_umask)

    def _forget_peak_memory(self) -> None:
        """Linux starts a command's peak at ours, which one large body would raise for good."""
        if _own_peak_memory() > self._peak_memory + _UNNOTICED_KIB:
            with suppress(OSError), open("/proc/self/clear_refs", "wb", 0) as file:
                file.write(b"5")

    def _environment(self, spawn: Spawn) -> dict[bytes, bytes]:
        env = self._env.copy()
        for name, value in spawn.env.items():
            if value is None:
                env.pop(_encode_name(name), None)
            else:
                env[_encode_name(name)] = _encode(value)
        if spawn.folder is not None:
            env[b"PWD"] = _encode(spawn.folder)
        return env

    def _spawn(
        self, argv: list[bytes], env: Mapping[bytes, bytes], descriptors: Mapping[int, int]
    ) -> int:
        actions = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in descriptors.items()]
        signals = self._default_signals

        def start(argv: list[bytes]) -> int:
            return os.posix_spawnp(
                argv[0], argv, env, file_actions=actions, setsigdef=signals, setpgroup=0
            )

        try:
            return start(argv)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            return start([b"/bin/sh", b"-c", b'exec "$@"', b"sh", *argv])  # a script without #!

    def explain(self, spawn: Spawn, error: Exception) -> Exit:
        """How a command ended whose launch raised `error`."""
        name = spawn.argv[0]
        if isinstance(error, OSError) and error.errno == errno.EBADF:
            # Ours are all open, so one is above a limit that has fallen since.
            error = OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        if not isinstance(error, OSError) or spawning.lacking(error):
            return spawning.not_started(error, name)
        if spawn.folder is not None and not os.access(_encode(spawn.folder + "/."), os.X_OK):
            cause = f"its folder {spawn.folder} can't be entered ({error.strerror})"
            return spawning.not_started(error, name, cause)
        path = _find(_encode(name), _search_path(self._environment(spawn)))
        variable, is_set, _ = name.partition("=")
        if not path and is_set and variable.isidentifier():  # Its value may be a secret.
            cause = f"{error.strerror}; to set a variable, put env before it"
            return spawning.not_started(error, f"{variable}=...", cause)
        if not path and len(spawn.argv) == 1 and " " in name:
            cause = f"{error.strerror}; for a line of shell, put bash -o pipefail -c before it"
            # Alerts quote this, and the rest of such a line is arguments.
            return spawning.not_started(error, f"{name.partition(' ')[0]} ...", cause)
        if not path and spawn.env.get("RELIQ_STEP") and name.isidentifier():
            how = f"for a shell function, use export -f {name} and: bash -c '{name} \"$@\"' _ ..."
            return spawning.not_started(error, name, f"{error.strerror}; {how}")
        return spawning.not_started(error, name, _fault_of(path, error) if path else None)


def _own_peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _encode(text: str) -> bytes:
    """Text that was stored under one locale may be run under a narrower one."""
    try:
        return text.encode(_ENCODING, "surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape")


_encode_name = lru_cache(maxsize=256)(_encode)


def _search_path(env: Mapping[bytes, bytes]) -> bytes:
    return env[b"PATH"] if b"PATH" in env else os.fsencode(os.defpath)


def _find(name: bytes, search_path: bytes) -> bytes | None:
    folders = [b""] if b"/" in name else search_path.split(b":")
    paths = filter(os.path.lexists, (os.path.join(folder, name) for folder in folders))
    return max(paths, key=lambda path: os.access(path, os.X_OK), default=None)


def _fault_of(path: bytes, error: OSError) -> str | None:
    """The kernel gives the same two errors for a file, its interpreter and their folders."""
    if error.errno not in (errno.ENOENT, errno.EACCES):
        return None
    if not os.path.exists(path):
        return "it is a link to a file that is missing" if error.errno == errno.ENOENT else None
    if not os.path.isfile(path):
        return "it is a directory" if os.path.isdir(path) else "it is not a regular file"
    if not os.stat(path).st_mode & 0o111:
        return "it is not executable; use chmod +x"
    if not os.access(path, os.X_OK):
        return None
    with suppress(OSError), open(path, "rb") as file:
        line = file.readline(256).removesuffix(b"\n")
        if not line.startswith(b"#!"):
            return "the loader that it names is missing; was it built for another system?"
        interpreter = line[2:].replace(b"\t", b" ").lstrip(b" ").partition(b" ")[0]
        if interpreter.endswith(b"\r"):
            return "its #! line ends in a carriage return; change its line ends from CRLF to LF"
        trouble = "can't be run" if os.path.exists(interpreter) else "is missing"
        return f"its interpreter {os.fsdecode(interpreter)} {trouble}"
    return None


class _DescriptorLimit:
    """The guardian holds five for each command, so it raises its soft limit.

    Commands get the caller's: a program that uses select() breaks under a higher one.
    """

    def __init__(self) -> None:
        self._callers = self._own = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._spares: list[int] = []
        highest = _MOST_DESCRIPTORS if hard < 0 else min(hard, _MOST_DESCRIPTORS)
        if not 0 <= soft < highest:
            return
        with suppress(OSError, ValueError):
            # posix_spawn refuses descriptors above the limit, so some low numbers are set aside.
            for _ in range(LENT_DESCRIPTOR + 1):
                self._spares.append(fcntl.fcntl(0, fcntl.F_DUPFD_CLOEXEC, LENT_DESCRIPTOR + 1))
            resource.setrlimit(resource.RLIMIT_NOFILE, (highest, hard))
            self._own = highest, hard

    @property
    def is_raised(self) -> bool:
        return self._own != self._callers

    @contextmanager
    def lowered(self, descriptors: Mapping[int, int]) -> Iterator[Mapping[int, int]]:
        """Yields the same mapping, with our side of it under the caller's limit."""
        moved = {
            theirs: os.dup2(ours, self._spares[theirs], inheritable=False)
            for theirs, ours in descriptors.items()
            if ours >= self._callers[0]
        }
        resource.setrlimit(resource.RLIMIT_NOFILE, self._callers)
        try:
            yield {**descriptors, **moved}
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, self._own)
            for spare in moved.values():
                os.dup2(0, spare, inheritable=False)
