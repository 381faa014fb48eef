"""The options by which `map` reads its items, and makes commands of them."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

from reliq_cli.arguments.declarations import Call, Given, Option, option, switch
from reliq_cli.arguments.options import BARE_CMD, COLUMNS, ENCODING
from reliq_cli.input import documents
from reliq_cli.input.bulk import ROW_FORMS, Layout, read_items
from reliq_cli.input.decoding import refusal
from reliq_cli.output import streams
from reliq_cli.worker.mapping import jobs
from reliq_cli.worker.mapping.template import Template, require_columns
from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import check_filled
from reliq_store.model.text import parse_integer, quoted

with lazy.imports():
    from reliq_cli.worker.mapping import keys, reports

_MOST_SLOTS = 1024
_ESCAPES = dict(zip("abfnrtv\\", "\a\b\f\n\r\t\v\\", strict=True))


def _parse_slots(text: str) -> int:
    if not text.isdigit():  # GNU parallel has +1 and 50%, which count from the cores.
        raise InvalidInput(f"{quoted(text)} is not a count", remedy='write 4, or "$(nproc)"')
    return parse_integer(text, 0, _MOST_SLOTS) or _MOST_SLOTS


def _parse_results(path: str) -> str:
    if not path.lower().endswith((".csv", ".jsonl", ".ndjson")):
        raise InvalidInput(f"{quoted(path)} names no format", remedy="end it in .csv or .jsonl")
    return path


def _parse_end(text: str) -> str:
    """One character, or an escape as xargs takes it."""
    if text[:1] == "\\" and text[1:] in _ESCAPES:
        return _ESCAPES[text[1:]]
    if found := re.fullmatch(r"\\(?:x([0-9a-fA-F]{1,2})|([0-3]?[0-7]{1,2}))", text):
        code = int(found[1], 16) if found[1] else int(found[2], 8)
        return bytes([code]).decode(errors="surrogateescape")
    if len(text) != 1:
        cause = f"--delimiter: {quoted(text)} is not one character"
        raise InvalidInput(cause, remedy="write one such as , or '\\n'")
    return text


class _OneFile(Option[str | None]):
    """The parser keeps each, as a second would otherwise drop the first one's items."""

    @property
    def full_help(self) -> str:
        return self.help

    def value(self, given: Given) -> str | None:
        paths: list[str] = super().value(given)
        if len(paths) > 1:
            raise InvalidInput("map reads one --file", remedy="pipe them in: cat a b | reliq map")
        return paths[0] if paths else None


class ItemOptions(Call):
    argv = BARE_CMD
    jobs = option(
        "--jobs",
        "N",
        "How many at a time; 0 is as many as the host allows. Default: the cores.",
        _parse_slots,
        short="-j",
    )
    max_procs = option("--max-procs", "N", "The same as --jobs.", _parse_slots, short="-P")
    file = _OneFile(
        "--file", "PATH", "Read the items from this file, not stdin.", short="-a", repeatable=True
    )
    null = switch("--null", "Items end with NUL, as from find -print0.", short="-0")
    delimiter = option(
        "--delimiter", "CHAR", "Items end with this. In CSV, it parts the cells.", str, short="-d"
    )
    max_args = option(
        "--max-args",
        "N",
        "Give each command up to N items.",
        lambda text: parse_integer(text, 1),
        short="-n",
    )
    xargs = switch("--xargs", "Give each as many as fit, spread over the slots.", short="-X")
    placeholder = option(
        "--placeholder",
        "STR",
        "STR is the item, and no other word is replaced.",
        check_filled,
        short="-I",
    )
    no_run_if_empty = switch(
        "--no-run-if-empty", "Run nothing if there is no item, as is always so.", short="-r"
    )
    verbose = switch("--verbose", "Print each command on stderr as it starts.", short="-t")
    each = option(
        "--each",
        "FORM",
        "Read rows: {column} is a field, and the row is JSON on stdin.",
        str,
        choices=ROW_FORMS,
    )
    key_field = option(
        "--key-field", "NAME", "Know a row by this field. It runs again if the rest changes.", str
    )
    columns = COLUMNS
    encoding = ENCODING
    results = option(
        "--results", "FILE", "Write a row for each item, to a .csv or .jsonl file.", _parse_results
    )
    failed = option(
        "--failed", "FILE", "Write the items that are not done, as input.", check_filled
    )


class Items:
    """Raises InvalidInput for options that don't go together."""

    def __init__(self, call: ItemOptions, inputs: Sequence[str]) -> None:
        """`inputs` are the patterns of --input."""
        self._call = call
        words, self._listed = _without_list(call.argv)
        self.has_batches = call.xargs or (call.max_args or 1) > 1
        _check(call, words, is_listed=self._listed is not None, has_batches=self.has_batches)
        is_by_line = call.failed and not call.null and call.delimiter is None
        if is_by_line and any("\n" in item or not item.strip() for item in self._listed or ()):
            raise InvalidInput("an item can't be one line of the --failed file", remedy="add -0")
        self.slots = call.jobs or call.max_procs or _cores()
        self.template = Template(
            words, call.placeholder, has_rows=bool(call.each), has_batches=self.has_batches
        )
        self.layout = _layout(call)
        patterns = {pattern: self.template.parse(pattern) for pattern in inputs}
        self.own_inputs = [word for word in patterns.values() if word.places]
        self.shared_inputs = [word.texts[0] for word in patterns.values() if not word.places]
        self._is_table = call.each in ("csv", "tsv")
        self._wanted = self.template.columns(self.own_inputs)
        self.header: list[str] = []  # of a table, once `read` has returned

    @property
    def command(self) -> list[str]:
        """With the options that change what its words or its items mean."""
        call = self._call
        meanings = {"-I": call.placeholder, "--each": call.each and "rows", "--key": call.key_field}
        return [*self.template.words, *(f"{k}={v}" for k, v in meanings.items() if v)]

    def read(self, *, remembers: bool) -> Iterator[jobs.Job]:
        """It has checked the first row when it returns, and in a file, every row."""
        call = self._call
        if self._listed is not None:
            items: Iterator[bytes] = map(os.fsencode, self._listed)
        elif call.each:
            items = self._rows(streams.open_input(call.file))
        else:
            items = (draft[0] for draft in read_items(streams.open_input(call.file), self.layout))
        if not self.has_batches:
            single = jobs.singly(items)
            return keys.labelled(single, call.key_field) if call.key_field else single
        most = min(call.max_args or sys.maxsize, limits.BATCH if remembers else sys.maxsize)
        spread = 1 if call.max_args else self.slots
        return jobs.in_batches(items, most, self.template.room(), spread)

    def _rows(self, stream: BinaryIO) -> Iterator[bytes]:
        if stream.seekable():
            start = stream.tell()
            for _ in self._checked_rows(stream):
                pass
            stream.seek(start)
        rows = self._checked_rows(stream)
        return chain(list(islice(rows, 1)), rows)

    def _checked_rows(self, stream: BinaryIO) -> Iterator[bytes]:
        line = [0]
        if self.layout.columns:
            self._take_header(1, self.layout.column_names())
        for row, *_ in read_items(
            stream, self.layout, partial(line.__setitem__, 0), self._take_header
        ):
            if self._wanted and not self._is_table:
                self._require_columns(line[0], documents.members(row.decode()))
            yield row

    def _take_header(self, line: int, names: list[str]) -> None:
        self._require_columns(line, names)
        for name in names:
            place, words = f"{{{name}}}", self.template.words
            if place in " ".join(words) and not any(place in word for word in words):
                cause = f"the shell has split {quoted(place)} at its space"
                raise InvalidInput(cause, remedy="put it in quotes")
        self.header = names

    def _require_columns(self, line: int, known: Collection[str]) -> None:
        try:
            require_columns(
                self._wanted, known, is_header=self._is_table and not self.layout.columns
            )
        except InvalidInput as error:
            raise refusal(line, error) from None

    def reports(self, store: str, stack: ExitStack, *, remembers: bool) -> "reports.Reports | None":
        call = self._call
        if call.results is None and call.failed is None:
            return None
        return reports.Reports(
            *(call.results, call.failed, self.layout, self.header, store, stack),
            counts_repeats=remembers and call.failed is not None,
        )


def _without_list(argv: list[str]) -> tuple[list[str], list[str] | None]:
    """The command, and the items that follow its `:::`."""
    marks = [word for word in argv if re.fullmatch(r"::::?\+?", word)]
    if not marks:
        return argv, None
    if marks != [":::"]:
        remedy = "-a FILE reads a file, and --each csv gives a command several fields"
        raise InvalidInput("map takes one list of items, after one :::", remedy=remedy)
    at = argv.index(":::")
    if not at:
        raise InvalidInput("give a command before :::, as in: reliq map gzip ::: a b")
    return argv[:at], argv[at + 1 :]


def _check(call: ItemOptions, words: list[str], *, is_listed: bool, has_batches: bool) -> None:
    rivals: list[dict[str, object]] = [
        {"-j": call.jobs, "-P": call.max_procs},
        {":::": is_listed, "--file": call.file is not None},
        {":::": is_listed, "--each": call.each},
        {"--each": call.each, "-0": call.null},
        {"--each": call.each, "-I": call.placeholder},
        {"--each": call.each, "-X" if call.xargs else "-n": has_batches},
        {"-0": call.null, "-d": call.delimiter is not None},
    ]
    for given in rivals:
        if all(given.values()):
            raise InvalidInput(f"{' and '.join(given)} don't go together", remedy="drop one")
    for flag, value in ("--key-field", call.key_field), ("--columns", call.columns):
        if value is not None and not call.each:
            raise InvalidInput(f"{flag} is for rows", remedy="add --each, as in --each csv")
    others = [path for path in (call.file, call.failed) if path]
    if call.results and os.path.realpath(call.results) in map(os.path.realpath, others):
        raise InvalidInput("--results names the file of --file or --failed", remedy="give another")
    if re.match("https?://", words[0]):
        raise InvalidInput(
            "map runs a command, and that is a URL", remedy="put curl -fsS before it"
        )
    for word in words if call.placeholder == "{}" else ():
        if found := re.search(r"(?<!\$)\{(\.|/|//|/\.|#|%)\}", word):
            streams.say(f"under -I, {quoted(found[0])} is text, as in xargs; drop -I to fill it in")
            break
    numbered = r"(?<!\$)\{-?\d+[./]*\}" if is_listed else r"\A\{-?\d+[./]*\}\Z"
    for word in () if call.placeholder or call.each else words:
        if found := re.search(rf"{numbered}|\{{=.*=\}}", word):
            raise InvalidInput(
                f"map has no placeholder {quoted(found[0])}",
                remedy="{} is the item, --each csv gives {column}, and under -I STR it is text",
            )


def _layout(call: ItemOptions) -> Layout:
    if call.each:
        return Layout(
            call.each, call.encoding, call.delimiter, call.key_field, columns=call.columns
        )
    is_delimited = call.delimiter is not None
    return Layout(
        "nul" if call.null or is_delimited else "line",
        call.encoding,
        nul_remedy="use -0, or --encoding utf-16 if it is that",
        size_remedy="each item must end with a newline, or under -0 with a NUL",
        end="\0" if call.delimiter is None else _parse_end(call.delimiter),
        # To drop one would shift the others in their batches.
        keeps_empty=bool(is_delimited or call.max_args or call.xargs or call.placeholder),
    )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
