"""One message for each item of an input, as `enqueue --each` reads it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

from reliq_cli.input import decoding, documents, tables
from reliq_cli.input.decoding import refusal
from reliq_cli.input.documents import Item
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.queue.drafts import Draft, make_draft
from reliq_store.tuples import NamedTuple

ROW_FORMS = ("jsonl", "json", "csv", "tsv")
FORMS = ("line", "nul", *ROW_FORMS)


class Layout(NamedTuple):
    form: str
    encoding: str | None = None
    delimiter: str | None = None
    key_field: str | None = None
    group_field: str | None = None
    ack_id_field: str | None = None
    columns: str | None = None
    nul_remedy: str = "use --each nul, or --encoding utf-16 if it is that"
    size_remedy: str = decoding.CHECK_THE_FORM
    end: str = "\0"  # of each item in the form `nul`, which the next is for too
    keeps_empty: bool = False

    @property
    def has_rows(self) -> bool:
        return self.form in ROW_FORMS

    def column_names(self) -> list[str]:
        return [] if self.columns is None else tables.parse_columns(self.columns)

    def named_fields(self) -> dict[str, str]:
        options = ("--key-field", "--group-field", "--ack-id-field")
        names = (self.key_field, self.group_field, self.ack_id_field)
        return {o: name for o, name in zip(options, names, strict=True) if name is not None}


def read_items(
    stream: BinaryIO,
    layout: Layout,
    on_line: Callable[[int], object] | None = None,
    on_header: tables.OnHeader | None = None,
) -> Iterator[Draft]:
    """Checks the layout at once; then yields each item as soon as all of it has arrived.

    The stream must be a buffered one, as only `read1` returns what has come so far.
    `on_line` is told where each item starts.
    """
    _check(layout)
    return _drafts(_items(stream, layout, on_header), layout, on_line)


def _check(layout: Layout) -> None:
    if layout.form not in FORMS:
        raise InvalidInput(f"--each takes one of {', '.join(FORMS)}, not {quoted(layout.form)}")
    if layout.encoding is not None:
        decoding.check_encoding(layout.encoding)
    if layout.delimiter is not None:
        if layout.form != "csv":
            raise InvalidInput(
                f"--delimiter is for --each csv, not {layout.form}", remedy="drop one"
            )
        tables.parse_delimiter(layout.delimiter)
    if layout.columns is not None and layout.form not in ("csv", "tsv"):
        raise InvalidInput(
            f"--columns is for --each csv or tsv, not {layout.form}", remedy="drop one"
        )
    columns = layout.column_names()
    for option, name in layout.named_fields().items():
        if columns and name not in columns:
            raise InvalidInput(f"{option} {quoted(name)} is not one of --columns")
        if layout.form in ("line", "nul"):
            raise InvalidInput(f"{option} needs items with fields: --each jsonl, json, csv or tsv")
        if not name:
            raise InvalidInput(f"{option} is empty", remedy="give the name of a field")


def _items(stream: BinaryIO, layout: Layout, on_header: tables.OnHeader | None) -> Iterator[Item]:
    form, encoding = layout.form, layout.encoding
    texts = decoding.decode(stream, encoding, keep_bytes=form in ("line", "nul") and not encoding)
    if form == "nul":
        return _between_nuls(texts, layout)
    texts = decoding.without_bom(texts)
    if form == "line":
        return _plain_lines(texts, layout)
    if form == "json":
        return documents.json_array(decoding.with_plain_newlines(texts), encoding)
    lines = _checked(decoding.lines_with_ends(texts), encoding)
    if form == "jsonl":
        return documents.json_lines(lines)
    delimiter = layout.delimiter and tables.parse_delimiter(layout.delimiter)
    needed = list(layout.named_fields().values())
    return tables.table(lines, form, delimiter, layout.column_names(), needed, on_header)


def _between_nuls(texts: Iterable[str], layout: Layout) -> Iterator[Item]:
    for number, item in decoding.split(texts, layout.end, layout.size_remedy, "item"):
        if layout.encoding:
            decoding.check_decoded(item.replace("\n", " "), number, layout.encoding)
        if item or layout.keeps_empty:
            yield number, item, None


def _plain_lines(texts: Iterable[str], layout: Layout) -> Iterator[Item]:
    for number, line in decoding.split(_not_ended_by_cr(texts), "\n", layout.size_remedy):
        if "\0" in line:
            raise refusal(number, f"it has a NUL; {layout.nul_remedy}")
        if layout.encoding:
            decoding.check_decoded(line, number, layout.encoding)
        if line.strip(" \t\r"):
            yield number, line.removesuffix("\r"), None


def _not_ended_by_cr(texts: Iterable[str]) -> Iterator[str]:
    """A lone CR is data, so a file with no other line end would pass for one line."""
    has_lf = has_cr = False
    for text in texts:
        has_lf, has_cr = has_lf or "\n" in text, has_cr or "\r" in text.rstrip("\r")
        yield text
    if has_cr and not has_lf:
        raise refusal(1, "the lines end with CR alone; convert them with tr '\\r' '\\n'")


def _checked(lines: Iterable[tuple[int, str]], encoding: str | None) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        decoding.check_decoded(line, number, encoding)
        yield number, line


def _drafts(
    items: Iterable[Item], layout: Layout, on_line: Callable[[int], object] | None
) -> Iterator[Draft]:
    labelled = bool(layout.named_fields())
    for number, body, value in items:
        try:
            draft = make_draft(body, *_labels(value, layout)) if labelled else make_draft(body)
        except InvalidInput as error:
            raise refusal(number, error, "item" if layout.form == "nul" else "line") from None
        if on_line:
            on_line(number)
        yield draft


def _labels(value: Any, layout: Layout) -> tuple[str | None, str | None, str | None]:
    # An item may well have no group; but one without its key would be stored again on a rerun.
    return (
        _field(value, layout.key_field),
        _field(value, layout.group_field, may_be_empty=True),
        _field(value, layout.ack_id_field),
    )


def _field(value: Any, name: str | None, *, may_be_empty: bool = False) -> str | None:
    if name is None:
        return None
    if not isinstance(value, dict) or name not in value:
        raise InvalidInput(
            f"the item has no field {quoted(name)}", remedy="each must be an object with it"
        )
    label = value[name]
    if label is None or label == "":
        if may_be_empty:
            return None
        raise InvalidInput(f"the field {quoted(name)} is empty", remedy="give each item a value")
    if not isinstance(label, str):
        raise InvalidInput(f"the field {quoted(name)} must be text or a number")
    return label
