"""The standard streams, plainly."""

import io
import json
import os
import re
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO

from reliq_cli.output.safety import one_line
from reliq_store.model.errors import InvalidInput, ReliqError
from reliq_store.model.text import plural, quoted

quiet = False

# After a URL's user, up to the last @ of its word. That covers the word's later URLs too.
_PASSWORD = r"(?<!\S)((?>\S*?://[^\s:/@]*:(?![0-9]+/)))\S+(?=@)"
# Or up to where a quotation was cut short; or as a parameter.
_OTHER_PASSWORD = r"""(?x) (://[^\s:/@]*:) (?![0-9]+/|\*\*\*@) [^\s/]+(?=\.\.\.)
                         | ([?&]password=) [^\s&'")]+"""


def prepare() -> None:
    # A closed standard descriptor would go to the next file opened, such as the store.
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # Reading stdin and writing stdout still fail, and a command finds each of them closed.
            mode = (os.O_WRONLY, os.O_RDONLY, os.O_RDWR)[descriptor]
            os.open(os.devnull, mode)  # It takes the lowest number that is free.
            stream = open(descriptor, "w" if descriptor else "r", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)
    # PYTHONUNBUFFERED leaves a raw file, whose writes can be partial without saying so.
    if not isinstance(sys.stdout.buffer, io.BufferedIOBase):
        sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115


def standard_input() -> BinaryIO:
    # A caller may leave it non-blocking, and a pause in the data would then read as its end.
    os.set_blocking(0, True)
    return sys.stdin.buffer


def open_input(path: str | None) -> BinaryIO:
    """The file, or for `-` or None, stdin."""
    if path is None or path == "-":
        if os.isatty(0):
            say("reading from the terminal; end with Ctrl-D")
        return standard_input()
    try:
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from None


def read_input(path: str | None, limit: int) -> bytes:
    """Up to one byte past the limit, by which the caller knows that it is too large."""
    with open_input(path) as stream:
        try:
            return stream.read(limit + 1)
        except OSError as error:
            raise _unreadable(path or "-", error) from None


def _unreadable(path: str, error: OSError) -> InvalidInput:
    return InvalidInput(f"can't read {quoted(path)}: {error.strerror}", remedy="check the path")


def outputs_are_joined() -> bool:
    """Whether stdout and stderr go to one file, pipe or terminal, where their order shows."""
    stdout = os.fstat(1)
    is_discarded = stat.S_ISCHR(stdout.st_mode) and not os.isatty(1)
    return os.path.samestat(stdout, os.fstat(2)) and not is_discarded


def has_unicode() -> bool:
    """Whether the locale says that stdout's reader can show more than ASCII."""
    names = ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "")
    return "utf8" in locale.lower().replace("-", "")


def say(message: str) -> None:
    """A remark on stderr, unless --quiet."""
    if not quiet:
        complain(message)


def complain(message: str) -> None:
    """A message may repeat a misplaced argument, so any URL in it loses its password."""
    line = one_line(message)
    if "://" in line or "password=" in line:  # Most remarks are spared compiling the pattern.
        line = re.sub(_OTHER_PASSWORD, r"\1\2***", re.sub(_PASSWORD, r"\1***", line))
    log_line(f"reliq: {line}")


def log_line(line: str) -> None:
    with suppress(OSError):  # Work must go on even if nobody reads about it.
        sys.stderr.write(line + "\n")
        sys.stderr.flush()


def write_bytes(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def write_lines(lines: Iterable[str]) -> None:
    write = sys.stdout.buffer.write
    for line in lines:
        write(line.encode(errors="backslashreplace") + b"\n")
    sys.stdout.buffer.flush()


def write_ids(ids: Iterable[object]) -> None:
    """For work that is done whether or not anyone reads: `| head` must not stop it halfway."""
    try:
        write_lines(map(str, ids))
    except BrokenPipeError:
        abandon_stdout()


def write_stored_ids(ids: Iterable[object], stored: int = 1) -> None:
    """A bare write error would read as "nothing was stored", and invite a second copy."""
    try:
        write_ids(ids)
    except OSError as error:
        abandon_stdout()
        raise ReliqError(
            f"stored {plural(stored, 'message')}, but can't print an id ({error.strerror})",
            remedy="see reliq list before sending again",
        ) from None


def abandon_stdout() -> None:
    with suppress(OSError):  # The trouble may be that there are no descriptors left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def json_text(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.replace("\n", "").isprintable():
        return text
    # JSON allows DEL, C1 controls and direction marks as they are; a terminal would obey them.
    return json.dumps(value, indent=indent).replace("\x7f", "\\u007f")


def write_json(value: Any) -> None:
    write_lines([json_text(value, 2 if sys.stdout.isatty() else None)])
