"""Reading and checking the rows of the outbox.

The table has no constraints, so that reliq never fails another program's transaction. A row may
thus be of any size, and on SQLite any column may hold any type, or text that isn't UTF-8.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TypeVar

from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_headers, check_queue, parse_json, quoted, to_json
from reliq_store.model.times import micros, parse_duration
from reliq_store.queue.drafts import Draft, Envelope, make_draft, make_envelope, parse_priority
from reliq_store.queue.removal import portions
from reliq_store.storage.unit_of_work import Snapshot, among
from reliq_store.tuples import NamedTuple, many

T = TypeVar("T")

_TEXTS = ("queue", "body", "key", "group_name", "headers")
_LONG = (*_TEXTS, "body_bytes")
_SIZE = " + ".join(f"CAST(coalesce(octet_length({column}), 0) AS BIGINT)" for column in _LONG)
_NUMBERS = "priority, delay, created_at, id"
_PAGE_ROWS = 2 * limits.BATCH
_PAGE_BYTES = 4 << 20
_LARGEST_ROW = limits.BODY_BYTES + (1 << 20)
_QUOTED_BYTES = 1000


class OutboxRow(NamedTuple):
    """Text is as stored: not yet decoded."""

    queue: bytes | None
    body: bytes | None
    key: bytes | None
    group_name: bytes | None
    headers: bytes | None
    body_bytes: object
    priority: object
    delay: object
    created_at: object
    id: int
    is_cut: bool  # it is too large to be read whole


def lock_page(view: Snapshot) -> list[OutboxRow]:
    return _page(view, "TRUE", (), "FOR UPDATE SKIP LOCKED")


def page_after(view: Snapshot, row: OutboxRow | None) -> list[OutboxRow]:
    return _page(view, "id > ?", (row.id,)) if row else _page(view, "TRUE", ())


def _page(
    view: Snapshot, condition: str, parameters: Sequence[int], locking: str = ""
) -> list[OutboxRow]:
    query = f"SELECT id, {_SIZE} FROM reliq_outbox WHERE {condition} ORDER BY id LIMIT ? {locking}"
    sizes = view.sql.rows(query, (*parameters, _PAGE_ROWS))
    if not sizes:
        return []
    fits = sum(map(itemgetter(1), sizes)) <= _PAGE_BYTES
    ids = list(map(itemgetter(0), sizes)) if fits else next(portions(sizes, _PAGE_BYTES))
    is_cut = sizes[0][1] > _LARGEST_ROW  # Such a row has a page to itself.
    *texts, blob = (f"substr({c}, 1, {limits.BODY_BYTES})" if is_cut else c for c in _LONG)
    chosen, bounds = among(ids)
    rest = f", {blob}, {_NUMBERS}, {is_cut} FROM reliq_outbox WHERE {chosen} ORDER BY id"
    return many(OutboxRow, view.sql.raw_rows(texts, rest, bounds))


def envelope_columns(row: OutboxRow) -> tuple[object, ...]:
    """Rows for which these are equal have equal envelopes."""
    return row.queue, row.headers, row.priority, row.delay, row.delay and row.created_at


def to_envelope(row: OutboxRow, now: int) -> Envelope:
    if row.is_cut:
        raise InvalidInput("it is too large; a body may have 16 MiB")
    if row.queue is None:
        raise InvalidInput("it names no queue")
    due_at = None
    if row.delay is not None:
        inserted_at = min(row.created_at, now) if isinstance(row.created_at, int) else now
        due_at = inserted_at + micros(parse_delay(row.delay))
    return make_envelope(
        _decoded(row.queue),
        priority=0 if row.priority is None else parse_row_priority(row.priority),
        at=due_at,
        headers=None if row.headers is None else _headers(row.headers),
    )


def to_draft(row: OutboxRow) -> Draft:
    if (row.body is None) == (row.body_bytes is None):
        which = "neither body nor" if row.body is None else "both body and"
        raise InvalidInput(f"it has {which} body_bytes")
    body = row.body_bytes if row.body is None else row.body
    if not isinstance(body, bytes):
        raise InvalidInput(f"body_bytes is the number {body}, not bytes")
    return make_draft(
        body,
        None if row.key is None else _decoded(row.key),
        None if row.group_name is None else _decoded(row.group_name),
    )


def parse_delay(stored: object) -> float:
    return _parse("delay", parse_duration, stored)


def parse_row_priority(stored: object) -> int:
    return _parse("priority", parse_priority, stored)


def queue_name(stored: bytes | None) -> str | None:
    """None if it is not valid."""
    try:
        return check_queue(stored and _decoded(stored))
    except InvalidInput:
        return None


def salvaged_body(row: OutboxRow) -> bytes:
    body = row.body_bytes if row.body is None else row.body
    if not isinstance(body, bytes):
        return b"" if body is None else str(body).encode()
    return body[: limits.BODY_BYTES]


def as_headers(row: OutboxRow) -> dict[str, str]:
    """What a row that is not valid had beside its body, for whoever must repair it."""
    names = ["queue", "key", "group_name", "headers", "priority", "delay"]
    names += [] if row.body is None else ["body_bytes"]
    values = {name: value for name in names if (value := getattr(row, name)) is not None}
    shown = {
        name: _decoded(value[:_QUOTED_BYTES]) if isinstance(value, bytes) else str(value)
        for name, value in values.items()
    }
    return {"reliq-outbox": to_json(shown)}


def _headers(stored: bytes) -> dict[str, str]:
    try:
        headers = parse_json(stored.decode())
    except ValueError:
        raise InvalidInput(f"headers is not JSON: {quoted(_decoded(stored))}") from None
    return check_headers(headers)


def _parse(column: str, parse: Callable[[object], T], stored: object) -> T:
    try:
        return parse(_decoded(stored) if isinstance(stored, bytes) else stored)
    except InvalidInput as error:
        raise error.within(column) from None


def _decoded(stored: bytes) -> str:
    """Bytes that aren't UTF-8 become surrogates, which every check of text refuses."""
    return stored.decode(errors="surrogateescape")
