"""Taking the fingerprint of a command that is about to run here."""

import os
import select
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from reliq_cli.process.environment import SCRIPT_FOLDER
from reliq_store import lazy
from reliq_store.model.fingerprints import (
    FileState,
    Fingerprint,
    Reading,
    Script,
    digest,
    of_arguments,
)
from reliq_store.model.rows import this_host, working_folder

with lazy.imports():
    from reliq_cli.process import input_files

_INTERPRETERS = """ash bash bun csh dash deno fish julia ksh lua mksh node perl php pwsh python pypy
                   Rscript ruby sh tclsh tcsh zsh"""
_TAKE_A_VALUE = ("-o", "-O", "+o", "+O", "-W", "-X")
_LARGEST_SCRIPT = 16 << 20


def of_command(
    argv: Sequence[str], inputs: Sequence[str], store: str, env: Iterable[tuple[str, str]] = ()
) -> Fingerprint:
    return Fingerprint(
        of_arguments(map(os.fsencode, argv)),
        {name: digest(os.fsencode(value)) for name, value in env},
        this_host(),
        digest(os.fsencode(_folder())),
        inputs=input_files.digests(inputs, store) if inputs else {},
        script=script_of(argv, "", os.environ.get("PATH", os.defpath)),
    )


def in_script(work: Fingerprint) -> Fingerprint:
    """For a step. An empty stdin is filled in, which spares most skips a second commit."""
    if script_folder := os.environ.get(SCRIPT_FOLDER):
        path = os.path.relpath(_folder(), os.path.realpath(script_folder))
        if path.partition("/")[0] != "..":
            work = work._replace(subfolder=digest(os.fsencode(path)))
    poller = select.poll()
    poller.register(0, select.POLLIN)
    is_empty = stat.S_ISCHR(os.fstat(0).st_mode) or poller.poll(0) == [(0, select.POLLHUP)]
    return work._replace(stdin=Reading(to_end=True)) if is_empty else work


def _folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return working_folder()  # It says so.


def file_state(path: str) -> FileState | None:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return FileState(path, status.st_size, status.st_mtime_ns // 1000)
    return None


def script_of(argv: Sequence[str], folder: str, search_path: str) -> Script | None:
    """The file given to an interpreter, which may be a wrapper in text itself; else the program."""
    program, *arguments = argv
    if os.path.basename(program).rstrip("0123456789.") in _INTERPRETERS.split():
        for before, word in zip(argv, arguments, strict=False):
            is_value = before in _TAKE_A_VALUE or word == "pipefail"
            if not (word.startswith(("-", "+")) or is_value):
                return _as_script(os.path.join(folder, word), word)
        return None
    folders = [""] if "/" in program else search_path.split(os.pathsep)
    paths = (os.path.join(folder, each, program) for each in folders)
    return next((_as_script(path, program) for path in paths if os.access(path, os.X_OK)), None)


def _as_script(path: str, name: str) -> Script | None:
    if (state := file_state(path)) and state.size <= _LARGEST_SCRIPT:
        with suppress(OSError), open(path, "rb") as file:
            if b"\0" not in (start := file.read(512)):
                return Script(name, digest(start + file.read()))
    return None
