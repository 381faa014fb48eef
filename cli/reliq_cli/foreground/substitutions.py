"""Input beyond stdin that the caller's shell made for this call: `<(...)`, or `3< file`."""

import fcntl
import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from reliq_cli.process import ancestry, pipes
from reliq_store.model.errors import InvalidInput


class Substitution:
    """Made before the first attempt. A pipe whose writer has finished can be filled again."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._start: int | None = None
        self._data: bytes | None = None
        with suppress(OSError):
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                self._start = os.lseek(descriptor, 0, os.SEEK_CUR)
            elif pipes.CAN_TEE and pipes.is_hung_up(descriptor):
                self._data = pipes.peek(descriptor)

    def refill(self) -> str | None:
        """After a failure. Returns why another attempt can't have the same, if so."""
        descriptor = self._descriptor
        if self._start is not None:
            os.lseek(descriptor, self._start, os.SEEK_SET)
            return None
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


def of_command(argv: Sequence[str], passed_on: Iterable[int]) -> list[Substitution]:
    named = named_in(argv)
    return [Substitution(each) for each in passed_on if _is_input(each, is_named=each in named)]


def _is_input(descriptor: int, *, is_named: bool) -> bool:
    """One that no argument names may be a loop's list, or a pipe that was left open by mistake."""
    mode = os.fstat(descriptor).st_mode
    is_pipe = stat.S_ISFIFO(mode) and (is_named or pipes.is_hung_up(descriptor))
    return (
        (is_pipe or stat.S_ISREG(mode))
        and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        and (is_named or not ancestry.may_be_parents(descriptor))
    )


def refuse_for_worker(argv: Sequence[str]) -> None:
    for descriptor in named_in(argv):
        cause = f"/dev/fd/{descriptor} lasts only as long as this call, so no worker could open it"
        raise InvalidInput(cause, remedy="give a file, or give the data on stdin")
