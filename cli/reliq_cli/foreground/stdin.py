"""A call's stdin. Each attempt gets all of it, and reliq takes no more than they have read."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress

from reliq_cli.output.streams import standard_input
from reliq_cli.process import pipes
from reliq_cli.process.spawning import Exit, Spawn
from reliq_cli.process.spool import Spool
from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput

with lazy.imports():
    from reliq_cli.foreground import substitutions
    from reliq_cli.process import ancestry

_MOST_REPEATED = 1 << 30


class Stdin:
    """A terminal or another device, which each attempt reads for itself."""

    bytes_read = 0  # the most that any attempt has read
    why_not_again: str | None = None  # if what was read can't be given to another attempt
    is_own = False  # It was made for this call, so a later process needs all of it, read or not.
    is_compared = False  # with that of later calls, so a stream's `digest` is wanted
    read_ahead: Spool | None = None  # what was taken from it before the first attempt

    def give(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        return spawn._replace(stdin=None)

    def note(self, ended: Exit) -> None:
        """Call it after each attempt."""

    @property
    def has_data(self) -> bool:
        """Whether some is waiting to be read."""
        return False

    @property
    def is_at_end(self) -> bool:
        return True

    def to_keep(self) -> bytes | None:
        """What a later process must be given. None if that can't be had, or is too large."""
        if not (self.bytes_read or self.is_own):
            return b""
        data = self._whole() if self.is_own or self.is_at_end else None
        return data if data is not None and len(data) <= limits.BODY_BYTES else None

    def _whole(self) -> bytes | None:
        """Without taking any. It may stop a byte past the limit."""
        return None


class Given(Stdin):
    """Bytes that were read before the first attempt."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def give(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        return spawn._replace(stdin=self.data)


class File(Stdin):
    """Or a disk."""

    def __init__(self) -> None:
        self.start = os.lseek(0, 0, os.SEEK_CUR)

    def give(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        if self.bytes_read:
            os.lseek(0, self.start, os.SEEK_SET)
        return spawn._replace(stdin=None)

    def note(self, ended: Exit | None = None) -> None:
        self.bytes_read = max(self.bytes_read, os.lseek(0, 0, os.SEEK_CUR) - self.start)

    @property
    def has_data(self) -> bool:
        return not self.is_at_end

    @property
    def is_at_end(self) -> bool:
        try:  # A disk, or a file in /proc, has a size of 0.
            return not os.pread(0, 1, self.start + self.bytes_read)
        except OSError:  # It is open only for writing, as nohup leaves it.
            return True

    def _whole(self) -> bytes:
        data = bytearray()  # A file in /proc comes a page at a time.
        while more := os.pread(0, limits.BODY_BYTES + 1 - len(data), self.start + len(data)):
            data += more
        return bytes(data)


class Stream(Stdin):
    """A pipe or a socket. The guardian passes it on, and keeps what is read."""

    def __init__(self, *, is_kept: bool, repeats_here: bool) -> None:
        self._least_kept = limits.BODY_BYTES if is_kept else 0
        self._most_kept = _MOST_REPEATED if repeats_here else self._least_kept
        self._spool = Spool()
        self.digest = ""  # of all that was read

    def put_back(self, data: bytes) -> None:
        """For the first attempt to read before the rest."""
        self.read_ahead = self._spool
        self.bytes_read += len(data)
        if self.bytes_read > _MOST_REPEATED:
            self._spool.give_up(f"it is over {_MOST_REPEATED >> 20:,} MiB")
        else:
            self._spool.add(data)
        if not self._spool.is_whole:
            self.why_not_again = (
                f"its input could not be kept while it was compared: {self._spool.trouble}; "
                "the next attempt runs it"
            )

    def give(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        if self.why_not_again:
            raise InvalidInput(self.why_not_again)
        kept = self._most_kept if may_repeat else self._least_kept
        is_watched = self.bytes_read or ((kept or self.is_compared) and not self.is_at_end)
        return spawn._replace(
            stdin=None,
            spools_stdin=kept if is_watched else None,
            digests_stdin=self.is_compared,
            read_ahead=self.read_ahead.pack() if self.read_ahead else None,
        )

    def note(self, ended: Exit) -> None:
        if 0 in ended.spools:
            self.bytes_read, self._spool = ended.stdin_read, ended.spools[0]
            self.digest, self.read_ahead = ended.stdin_digest, None
        if not self._spool.is_whole:
            self.why_not_again = f"its input can't be given again: {self._spool.trouble}"

    @property
    def has_data(self) -> bool:
        return pipes.waiting(0) > 0

    @property
    def is_at_end(self) -> bool:
        return pipes.is_at_end(0)

    def _whole(self) -> bytes | None:
        if self.why_not_again or self._spool.size > limits.BODY_BYTES:
            return None
        rest = b"" if self.is_at_end else pipes.peek(0) if pipes.is_hung_up(0) else None
        return None if rest is None else b"".join([*self._spool, rest])


class _UnwatchedPipe(Stream):
    """Without tee(2), it can be known only that a pipe is as it was."""

    def give(self, spawn: Spawn, *, may_repeat: bool) -> Spawn:
        if self.read_ahead:
            raise InvalidInput("its input has changed; the next attempt runs it")
        self._before = pipes.waiting(0), pipes.is_hung_up(0)
        return spawn._replace(stdin=None)

    def note(self, ended: Exit) -> None:
        waiting, is_hung_up = after = pipes.waiting(0), pipes.is_hung_up(0)
        if after != self._before or (waiting and not is_hung_up):
            self.bytes_read = 1
            self.why_not_again = "it may have read its input, which --stdin would give again"


def of_call(*, reads_first: bool = False, is_kept: bool = False) -> Stdin:
    """`reads_first` is --stdin. A call that `is_kept` may be replayed, and so asks `to_keep`."""
    if reads_first:
        return Given(read_first())
    stdin = _by_kind(is_kept=is_kept, repeats_here=True)
    stdin.is_own = is_kept and is_made_for_call(stdin)
    return stdin


def passed_on() -> list[int]:
    """The descriptors beyond stderr that the caller gave. Most calls have none."""
    found = []
    with suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):  # One was the listing's own.
                found += [descriptor] if descriptor > 2 and os.get_inheritable(descriptor) else []
    return found


def names_descriptor(argv: Sequence[str]) -> bool:
    """Such a command can run only in this call."""
    return bool(passed_on() and substitutions.named_in(argv))


def refuse_descriptors(argv: Sequence[str]) -> None:
    """For a command that only a worker will run."""
    if passed_on():
        substitutions.refuse_for_worker(argv)


def of_stored_command() -> tuple[Stdin, bytes]:
    """For a command that a worker may get. Also returns the input to keep before it starts."""
    stdin = _by_kind(is_kept=True, repeats_here=False)
    owner = _owner(stdin)
    if owner == "unknown" and stdin.has_data:
        raise InvalidInput(
            "stdin has data, and reliq can't tell whether it is meant for this command",
            remedy="--stdin gives it to every attempt, and </dev/null to none",
        )
    if owner not in ("own", "shared"):
        return stdin, b""
    if owner == "own" and isinstance(stdin, Stream):
        return Given(data := read_first()), data
    stdin.is_own = True
    return Stdin(), _within_limit(stdin.to_keep())


def _by_kind(*, is_kept: bool, repeats_here: bool) -> Stdin:
    mode = os.fstat(0).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return File() if stat.S_ISREG(mode) or stat.S_ISBLK(mode) else Stdin()
    kind = Stream if pipes.CAN_TEE or stat.S_ISSOCK(mode) else _UnwatchedPipe
    return kind(is_kept=is_kept, repeats_here=repeats_here)


def is_made_for_call(stdin: Stdin) -> bool:
    return _owner(stdin) in ("own", "shared")


def _owner(stdin: Stdin) -> "ancestry.Owner":
    if stdin.is_at_end:
        return "inherited"
    is_unread = stdin.start == 0 if isinstance(stdin, File) else pipes.is_hung_up(0)
    return ancestry.owner_of_stdin(is_unread=is_unread, has_data=stdin.has_data)


def read_first() -> bytes:
    try:
        return _within_limit(standard_input().read(limits.BODY_BYTES + 1))
    except OSError as error:
        raise InvalidInput(f"can't read stdin: {error.strerror}") from None


def _within_limit(data: bytes | None) -> bytes:
    if data is None or len(data) > limits.BODY_BYTES:
        remedy = "reliq retry, without --stdin, passes on any amount"
        raise InvalidInput("stdin is over 16 MiB, which is the most that is kept", remedy=remedy)
    return data
