"""Input as pieces of text, each handed on as soon as it arrives and none without a bound."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

BOM = "\ufeff"
CHECK_THE_FORM = "check that --each fits the input"
LONGEST_ITEM = limits.BODY_BYTES + len("\r")

# Decoding runs ahead of parsing, so bad bytes are marked, and refused once their line is known.
_MARK = "reliq-mark"
codecs.register_error(_MARK, lambda error: ("\udfff", cast(UnicodeDecodeError, error).end))
_MARKED = re.compile("[\ud800-\udfff]")


def refusal(number: int, cause: object, unit: str = "line") -> InvalidInput:
    return InvalidInput(f"{unit} {number}: {cause}")


def too_large(number: int, remedy: str, unit: str = "line") -> InvalidInput:
    return refusal(number, f"the item is larger than 16 MiB; {remedy}", unit)


def check_encoding(name: str) -> None:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(
            f"{quoted(name)} is not a text encoding",
            remedy="write one such as utf-16, cp1252 or latin-1",
        ) from None


def decode(stream: BinaryIO, encoding: str | None, *, keep_bytes: bool = False) -> Iterator[str]:
    """With `keep_bytes`, what isn't UTF-8 comes back unchanged from `make_draft`."""
    read_available = cast(io.BufferedIOBase, stream).read1
    chunks = iter(lambda: read_available(64 << 10), b"")
    errors = "surrogateescape" if keep_bytes else _MARK
    try:
        yield from codecs.iterdecode(chunks, encoding or "utf-8", errors)
    except UnicodeError as error:
        raise refusal(1, f"the input is not {encoding} ({error}); check --encoding") from None


def without_bom(texts: Iterator[str]) -> Iterator[str]:
    yield next(texts, "").removeprefix(BOM)
    yield from texts


def with_plain_newlines(texts: Iterable[str]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(newlines.decode, texts)
    yield newlines.decode("", final=True)


def lines_with_ends(texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Numbered from 1. Each keeps its LF, CRLF or CR, which in a quoted cell is data."""
    newlines = io.IncrementalNewlineDecoder(None, translate=False)  # It never parts a CRLF.
    number, size = 1, 0
    begun: list[str] = []
    for text in map(newlines.decode, texts):
        for piece in io.StringIO(text, newline=""):
            begun.append(piece)
            size += len(piece)
            if piece.endswith(("\n", "\r")):
                yield number, "".join(begun)
                number, size, begun = number + 1, 0, []
            elif size > LONGEST_ITEM:
                raise too_large(number, CHECK_THE_FORM)
    if rest := "".join(begun) + newlines.decode("", final=True):
        yield number, rest


def split(
    texts: Iterable[str], end: str, remedy: str, unit: str = "line"
) -> Iterator[tuple[int, str]]:
    """The pieces between the `end`s, numbered from 1. The remedy is for one that is too long."""
    number, size = 1, 0
    begun: list[str] = []
    for text in texts:
        *whole, rest = text.split(end)
        if whole:
            whole[0] = "".join([*begun, whole[0]])
            begun, size = [], 0
            yield from enumerate(whole, number)
            number += len(whole)
        begun.append(rest)
        size += len(rest)
        if size > LONGEST_ITEM:
            raise too_large(number, remedy, unit)
    if size:
        yield number, "".join(begun)


def check_decoded(text: str, first_line: int, encoding: str | None) -> None:
    """Refuses text that was not in the encoding it was read in."""
    if "\0" in text:
        position, cause = text.index("\0"), "it has a NUL; remove it, or try --encoding utf-16"
    elif not text.isascii() and (marked := _MARKED.search(text)):
        position = marked.start()
        cause = f"it is not {encoding or 'UTF-8'}; name the file's --encoding, such as cp1252"
    else:
        return
    raise refusal(first_line + text.count("\n", 0, position), cause)
