"""What the commands around a call must know of its command's output, before they get any of it."""

import os
import stat
import time
from collections.abc import Set
from contextlib import suppress

from reliq_cli.process import announcements
from reliq_cli.process.spawning import NEVER, Spawn
from reliq_store import lazy
from reliq_store.model.rows import MASKED_NAMES

with lazy.imports():
    from reliq_cli.process import ancestry
    from reliq_store.model import secrets

_TOUCH_SECONDS = 0.02


class Informant:
    """For one stream. It names the secrets in it, and shows that it is alive though it is held."""

    def __init__(self, spawn: Spawn) -> None:
        self._spawn = spawn
        self._untold: frozenset[bytes] | None = None
        self._recent = b""  # in which a secret may have begun
        # Other output is passed on at once, or would not have reached them anyway.
        is_held = (spawn.holds or spawn.keeps_whole) and stat.S_ISFIFO(os.fstat(1).st_mode)
        self._touch_at = 0.0 if is_held else NEVER

    def note(self, data: bytes) -> None:
        if self._untold is None:
            self._untold = secrets.of_command(self._spawn.env, self._spawn.argv)
        if self._untold:
            data = self._recent + data
            self._recent = data[-max(map(len, self._untold)) :]
            if found := {secret for secret in self._untold if secret in data}:
                self._untold -= found
                tell(found)
        if time.monotonic() >= self._touch_at:
            self._touch_at = time.monotonic() + _TOUCH_SECONDS
            for path in announcements.enclosing():
                with suppress(OSError):
                    os.utime(path)


def tell_ahead(spawn: Spawn) -> None:
    """For a command whose stderr is not seen here: the secrets that its call has given it."""
    own = (name for name in spawn.env if name != "PATH" and not name.startswith("RELIQ_"))
    if MASKED_NAMES in spawn.env or any(own):
        tell(secrets.of_command(spawn.env) - secrets.of_command({}))


def tell(found: Set[bytes]) -> None:
    """Only what is news, and not from a leftover, as nobody would then delete the file."""
    for path in announcements.enclosing():
        guardian = announcements.guardian_of(path)
        known = secrets.of_variables(ancestry.variables_of(guardian))
        lines = {line for secret in found - known for line in secret.split(b"\n")}
        if (news := lines.difference(announcements.read(path))) and ancestry.is_beneath(guardian):
            announcements.append(path, b"\n".join(news))
