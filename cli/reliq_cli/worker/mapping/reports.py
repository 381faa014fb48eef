"""The files of --results and --failed. Until the end, their rows wait in a database in TMPDIR."""

import csv
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

from reliq_cli.input import documents, tables
from reliq_cli.input.bulk import Layout
from reliq_cli.output import safety
from reliq_cli.process import result_files
from reliq_cli.worker.mapping.jobs import Job
from reliq_store.model.errors import ReliqError
from reliq_store.model.text import to_json
from reliq_store.tuples import NamedTuple

DONE, FAILED, CANCELLED = "done", "failed", "cancelled"
# With each, the earlier ones like it, or the next call would take it for one of those and skip it.
_FAILED = """
    SELECT item FROM (
        SELECT number, item,
               max(status != ?) OVER (PARTITION BY likeness ORDER BY number DESC) AS is_needed
        FROM rows)
    WHERE is_needed ORDER BY number"""


class Result(NamedTuple):
    status: str
    attempts: int | None
    seconds: float | None
    stdout: bytes
    error: str


class Reports:
    def __init__(
        self,
        results: str | None,
        failed: str | None,
        layout: Layout,
        header: list[str],
        store: str,
        stack: ExitStack,
        *,
        counts_repeats: bool,  # A later call tells equal items apart by their order.
    ) -> None:
        """A path that can't be written is refused at once."""
        self._counts_repeats = counts_repeats
        self.paths = [path for path in (results, failed) if path is not None]
        for path in self.paths:
            result_files.check(path, store)
        self.keeps_all = results is not None
        self._results, self._failed, self._layout, self._store = results, failed, layout, store
        self._columns = dict.fromkeys(header)  # of all the rows, in order of appearance
        self._rows = sqlite3.connect("", check_same_thread=False)
        stack.callback(self._rows.close)
        fields = ", ".join(Result._fields)
        self._rows.execute(
            f"CREATE TABLE rows (number INTEGER PRIMARY KEY, item, likeness, {fields})"
        )

    def add(self, job: Job, result: Result) -> None:
        """The stdout of a batch goes with its first item."""
        if result.status == DONE and not (self.keeps_all or self._counts_repeats):
            return
        result = result._replace(error=_as_text(os.fsencode(result.error)))
        rest = result._replace(stdout=b"")
        keys = [key.partition("#")[0] for key in job.keys] if self._counts_repeats else job.numbers
        rows = (
            (number, item, key, *(result if number == job.numbers[0] else rest))
            for number, item, key in zip(job.numbers, job.items, keys, strict=True)
        )
        with _naming_tmpdir():
            self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        if self._layout.has_rows:
            self._columns |= dict.fromkeys(self._fields(job.items[0]))

    def write(self) -> None:
        if self._results:
            is_csv = self._results.lower().endswith(".csv")
            with self._replacing(self._results, "utf-8", "backslashreplace") as file:
                (self._write_csv if is_csv else self._write_json_lines)(file)
        if self._failed:
            encoding = self._layout.encoding or "utf-8"
            with self._replacing(self._failed, encoding, "surrogateescape") as file:
                self._write_failed(file)

    @contextmanager
    def _replacing(self, path: str, encoding: str, errors: str) -> Iterator[TextIO]:
        with (
            result_files.replacing(path, self._store) as draft,
            _naming_tmpdir(),
            open(draft, "w", encoding=encoding, errors=errors, newline="") as file,
        ):
            yield file

    def _fields(self, item: bytes) -> dict[str, str]:
        """Each as JSON."""
        text = _as_text(item)
        if not self._layout.has_rows:
            return {"item": to_json(text)}
        return documents.members(text) if text.startswith("{") else {"item": text}

    def _own_names(self) -> list[str]:
        """A row's own column keeps its name."""
        names = []
        for name in Result._fields:
            while name in self._columns:
                name = f"reliq_{name}"
            names.append(name)
        return names

    def _all(self) -> Iterator[tuple[dict[str, str], Result]]:
        for _, item, _, *result in self._rows.execute("SELECT * FROM rows ORDER BY number"):
            yield self._fields(item), Result(*result)

    def _write_csv(self, file: TextIO) -> None:
        columns = list(self._columns) or ["item"]
        writer = csv.writer(file)
        writer.writerow(map(_cell, [*columns, *self._own_names()]))
        for fields, (*counts, stdout, error) in self._all():
            own = [documents.as_text(fields.get(name, "null")) for name in columns]
            said = re.sub(r"\r?\n\Z", "", _as_text(stdout)), error
            writer.writerow([*map(_cell, own), *counts, *map(_cell, said)])

    def _write_json_lines(self, file: TextIO) -> None:
        names = self._own_names()
        for fields, (*counts, stdout, error) in self._all():
            values = map(to_json, [*counts, _as_text(stdout), error or None])
            members = fields | dict(zip(names, values, strict=True))
            file.write("{" + ",".join(f"{to_json(k)}:{v}" for k, v in members.items()) + "}\n")

    def _write_failed(self, file: TextIO) -> None:
        layout, rows = self._layout, self._rows.execute(_FAILED, (DONE,))
        items = (item.decode(errors="surrogateescape") for (item,) in rows)
        if layout.form in ("csv", "tsv"):
            self._write_table(file, items)
        elif layout.form == "json":
            file.write("[")
            file.writelines(f"{',' * (n > 0)}\n{item}" for n, item in enumerate(items))
            file.write("\n]\n")
        elif layout.form == "nul":
            file.writelines(item + layout.end for item in items)
        else:  # The reader takes one CR as part of a line's end.
            file.writelines(item + ("\r\n" if item.endswith("\r") else "\n") for item in items)

    def _write_table(self, file: TextIO, items: Iterator[str]) -> None:
        """Quotes in the header leave the reader no doubt about the delimiter."""
        layout = self._layout
        delimiter = (
            "\t" if layout.form == "tsv" else tables.parse_delimiter(layout.delimiter or ",")
        )
        is_bare = layout.form == "tsv" and layout.columns
        writer = csv.writer(
            file, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_bare else csv.QUOTE_ALL
        )
        if self._columns and not layout.columns:
            writer.writerow(self._columns)
        writer.writerows(map(documents.as_text, documents.members(row).values()) for row in items)


def _as_text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _cell(text: str) -> str:
    return text if documents.is_number(text) else safety.spreadsheet_cell(text, keeps_crlf=True)


@contextmanager
def _naming_tmpdir() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cause = f"can't hold the results in TMPDIR: {error}"
        raise ReliqError(cause, remedy="make room there") from None
