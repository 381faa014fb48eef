"""Telling failures apart by their error: the masked cause in the latest attempt's stderr."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from reliq_store.model.errors import StoreFailure
from reliq_store.model.stderr import TAIL_BYTES, error_of
from reliq_store.storage.sqlite.library import sqlite3
from reliq_store.storage.unit_of_work import Snapshot
from reliq_store.tuples import NamedTuple

SILENCE = "(nothing on stderr)"  # An empty error could not be given as a selector.
_TAILS = f"""
    SELECT id, (SELECT substr(stderr, CASE WHEN length(stderr) > {TAIL_BYTES}
                                      THEN length(stderr) - {TAIL_BYTES - 1} ELSE 1 END)
                FROM reliq_attempts WHERE message_id = id ORDER BY attempt DESC LIMIT 1),
        CASE WHEN attempts = 0 AND state = 'dead' THEN reason END
    FROM reliq_messages WHERE id = ANY(?)"""
_MOST_KNOWN = 50_000
_known: dict[int, str] = {}  # by the hash of a tail, which may be large


class ErrorCount(NamedTuple):
    fault: str | None
    error: str
    messages: int
    example_id: int


def of_messages(view: Snapshot, ids: list[int]) -> dict[int, str]:
    """By id. For a death with no attempt, it is the reason."""
    rows = view.sql.rows(_TAILS, (ids,))
    return {n: _error_in(why.encode() if why else tail or b"") for n, tail, why in rows}


def _error_in(tail: bytes) -> str:
    """Finding one takes many times as long as reading it, and a watcher asks again and again."""
    key = hash(tail)
    if (error := _known.get(key)) is None:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        error = _known[key] = error_of(tail) or SILENCE
    return error


def ranked(failures: Iterable[tuple[str | None, str, int]]) -> Iterator[ErrorCount]:
    """Counts each fault and error, given with a message's id. The commonest comes first.

    All of them may differ, so they are counted in a temporary database, which spills to disk.
    """
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute(
                """CREATE TABLE counts (fault, error, messages, example_id,
                                        PRIMARY KEY (fault, error)) WITHOUT ROWID"""
            )
            scratch.executemany(
                """INSERT INTO counts VALUES (coalesce(?, ''), ?, 1, ?) ON CONFLICT (fault, error)
                   DO UPDATE SET messages = messages + 1, example_id = excluded.example_id""",
                failures,
            )
            query = """SELECT nullif(fault, ''), error, messages, example_id FROM counts
                       ORDER BY messages DESC, fault, error"""
            yield from map(ErrorCount._make, scratch.execute(query))
    except sqlite3.OperationalError as error:
        raise StoreFailure(
            f"can't count the errors in TMPDIR: {error}", remedy="free some space there"
        ) from None
