"""What the commands around a call must know of its command's output, before they get any of it."""

import os
import time
from contextlib import suppress

from reliq_cli.process import announcements
from reliq_cli.process.spawning import Spawn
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
        self._touch_at = 0.0

    def note(self, data: bytes) -> None:
        if self._untold is None:
            self._untold = secrets.of_command(self._spawn.env, self._spawn.argv)
        if self._untold:
            data = self._recent + data
            self._recent = data[-max(map(len, self._untold)) :]
            if found := {secret for secret in self._untold if secret in data}:
                self._untold -= found
                tell(b"\n".join(found))
        if time.monotonic() >= self._touch_at:
            self._touch_at = time.monotonic() + _TOUCH_SECONDS
            for path in announcements.enclosing():
                with suppress(OSError):
                    os.utime(path)


def tell_ahead(spawn: Spawn) -> None:
    """For a command whose stderr is not seen here: the secrets that its call has given it."""
    own = (name for name in spawn.env if name != "PATH" and not name.startswith("RELIQ_"))
    if MASKED_NAMES in spawn.env or any(own):
        for secret in secrets.of_command(spawn.env) - secrets.of_command({}):
            tell(secret)


def tell(secret: bytes) -> None:
    """Not from what a command has left running, as nobody would then delete the file."""
    for path in announcements.enclosing():
        if ancestry.may_be_beneath(announcements.guardian_of(path)):
            announcements.append(path, secret)
