"""The output of what a successful command left running, which must outlast reliq."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

# The shell exits at once, so that reliq need never wait for `cat`.
_CAT = ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"]


def pass_on(pipes: Mapping[int, IO[bytes]], *, discard: bool = False) -> None:
    """Copies each pipe to that descriptor of ours, for as long as anything writes to it."""
    for descriptor, pipe in pipes.items():
        nowhere = (os.devnull, os.O_WRONLY, 0)
        actions = [
            (os.POSIX_SPAWN_DUP2, pipe.fileno(), 0),
            (os.POSIX_SPAWN_OPEN, 1, *nowhere) if discard else (os.POSIX_SPAWN_DUP2, descriptor, 1),
            (os.POSIX_SPAWN_OPEN, 2, *nowhere),
        ]
        with pipe, suppress(OSError):  # Then the leftovers find that their reader has gone.
            shell = os.posix_spawn(
                _CAT[0], _CAT, {}, file_actions=actions, setpgroup=0, setsigdef=[signal.SIGPIPE]
            )
            os.waitpid(shell, 0)
