"""What a job's command starts in, for comparing a failure with the last success."""

import os
import stat
from contextlib import suppress

from reliq_cli.process import fingerprinting
from reliq_cli.process.spawning import Spawn
from reliq_store.model.rows import MessageRow, working_folder
from reliq_store.model.text import to_json

_LARGEST_FILE = 64 << 20  # of packed refs
_MOST_LINKS = 5  # from one ref to another, as in git


def of_spawn(spawn: Spawn, message: MessageRow | None = None) -> str | None:
    """As JSON. It has a digest of the script, and none of the arguments."""
    with suppress(OSError, ValueError):  # The folder may be gone.
        folder = spawn.folder or working_folder()
        path = spawn.env.get("PATH") or os.environ.get("PATH", os.defpath)
        script = fingerprinting.script_of(spawn.argv, folder, path)
        facts = {"commit": git_commit(folder), "script": script and script.digest}
        if message and (command := message.stored_command()) and command.env_file:
            facts["env-file"] = _written_at(command.env_file)
        if spawn.stdout_is_log:
            facts["stdout"] = "log"
        return to_json({"folder": folder, "PATH": path, **facts})
    return None


def _written_at(path: str) -> str | None:
    """Not a digest, which would let the store's readers test guesses at a password."""
    with suppress(OSError):
        return str(os.stat(path).st_mtime_ns)
    return None


def git_commit(folder: str) -> str | None:
    """That of HEAD in the nearest repository at or above the folder. None if it is damaged."""
    folder = os.path.realpath(folder)
    while not os.path.lexists(own := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    with suppress(ValueError):  # A path has a NUL.
        if (link := _read(own)).startswith("gitdir: "):  # in a worktree or a submodule
            own = os.path.join(folder, link.removeprefix("gitdir: "))
        value = _resolve(own, os.path.join(own, _read(f"{own}/commondir")))
        if len(value) in (40, 64) and not value.strip("0123456789abcdef"):
            return value
    return None


def _resolve(own: str, common: str) -> str:
    value = _read(f"{own}/HEAD")
    for _ in range(_MOST_LINKS):
        name = value.removeprefix("ref:").strip()
        if not name.startswith("refs/") or ".." in name:
            break
        if os.path.lexists(path := f"{own}/{name}") or os.path.lexists(path := f"{common}/{name}"):
            value = _read(path)
        else:
            before, is_found, _rest = f"{_read(f'{common}/packed-refs')}\n".partition(f" {name}\n")
            value = before.rpartition("\n")[2] if is_found else ""
    return value


def _read(path: str) -> str:
    """Empty unless it is a plain file, as a FIFO or a device could hold the command up."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode) and status.st_size <= _LARGEST_FILE:
            with open(path, "rb") as file:
                return os.fsdecode(file.read()).strip()
    return ""
