"""Input that a command's arguments name, as the shell's `<(...)` does. Reading it uses it up."""

import fcntl
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress

from reliq_cli.process import pipes
from reliq_store.model.errors import InvalidInput


class Substitution:
    """Made before the first attempt. A pipe whose writer has finished can be filled again."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._data: bytes | None = None
        if pipes.CAN_TEE and pipes.is_hung_up(descriptor):
            with suppress(OSError):
                self._data = pipes.peek(descriptor)

    def refill(self) -> str | None:
        """After a failure. Returns why another attempt can't have the same, if so."""
        descriptor = self._descriptor
        if self._data is not None:
            with suppress(OSError):
                while pipes.waiting(descriptor):
                    os.read(descriptor, 1 << 16)
                writable = os.open(f"/proc/self/fd/{descriptor}", os.O_WRONLY | os.O_NONBLOCK)
                with open(writable, "wb", buffering=0) as pipe:
                    if pipe.write(self._data) == len(self._data):
                        return None
        return f"/dev/fd/{descriptor} is a pipe that can't be read again; put its data in a file"


def named_in(argv: Sequence[str]) -> list[int]:
    """The descriptors beyond stderr that the caller has passed on, and that these words name."""
    found = []
    for number in re.findall(r"/(?:dev|proc/self)/fd/([0-9]{1,9})\b", "\0".join(argv)):
        with suppress(OSError):
            if int(number) > 2 and os.get_inheritable(int(number)):
                found.append(int(number))
    return sorted(set(found))


def of_command(argv: Sequence[str]) -> list[Substitution]:
    return [
        Substitution(descriptor)
        for descriptor in named_in(argv)
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode)
        and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
    ]


def refuse_for_worker(argv: Sequence[str]) -> None:
    for descriptor in named_in(argv):
        cause = f"/dev/fd/{descriptor} lasts only as long as this call, so no worker could open it"
        raise InvalidInput(cause, remedy="give a file, or give the data on stdin")
