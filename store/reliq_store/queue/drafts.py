"""Messages before they are stored: checked, and gathered outside any lock."""

import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Self

from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import InvalidInput, StoreFailure
from reliq_store.model.rows import StoredCommand, working_folder
from reliq_store.model.text import (
    check_headers,
    check_label,
    check_queue,
    parse_id,
    parse_integer,
    to_json,
)
from reliq_store.model.times import parse_duration
from reliq_store.policy.effective import check_level
from reliq_store.policy.settings import parse_settings
from reliq_store.tuples import NamedTuple

with lazy.imports():
    import tempfile

# body, key, group, ack id. A plain tuple, as there may be a million of them.
Draft = tuple[bytes, str | None, str | None, str | None]

_CHUNK_BYTES = 4 << 20
_MEMORY_BYTES = 32 << 20
_DRAFT_OVERHEAD = 150


class Envelope(NamedTuple):
    """What the messages of one enqueue have in common."""

    queue: str
    priority: int = 0
    delay: float = 0
    at: int | None = None
    headers: str | None = None
    options: str | None = None
    command: StoredCommand | None = None
    ack_id: str | None = None  # from a header, for drafts without their own
    is_reply: bool = False
    umask: int | None = None  # for its command
    is_callers: bool = False  # for a `retry` or `map` to work, and no worker
    schedule: str | None = None
    undo_of: int | None = None  # the message whose step its command undoes
    parents: Sequence[tuple[int, bool]] = ()  # each id, and whether it must succeed or only finish


def parse_priority(value: object) -> int:
    return parse_integer(value, -(2**31))


def make_envelope(
    queue: str,
    *,
    priority: int = 0,
    delay: object = None,
    at: int | None = None,
    headers: Mapping[str, str] | None = None,
    options: Mapping[str, object] | None = None,
    command: StoredCommand | None = None,
    umask: int | None = None,
    needs: Iterable[object] | None = None,
    needs_finished: Iterable[object] | None = None,
) -> Envelope:
    if delay is not None and at is not None:
        raise InvalidInput("--delay and --at both say when it is due", remedy="give one of them")
    headers = check_headers(headers) if headers else {}
    settings = _retry_headers(headers) if headers else {}
    if options:
        settings |= parse_settings(options, working_folder)
        check_level(settings)
    return Envelope(
        check_queue(queue),
        parse_priority(priority),
        0 if delay is None else parse_duration(delay),
        at,
        to_json(headers) if headers else None,
        to_json(settings) if settings else None,
        command,
        check_label(headers["retryAckId"], "retryAckId") if "retryAckId" in headers else None,
        umask=umask,
        parents=() if needs is None and needs_finished is None else _parents(needs, needs_finished),
    )


def _parents(
    needs: Iterable[object] | None, needs_finished: Iterable[object] | None
) -> list[tuple[int, bool]]:
    parents: dict[int, bool] = {}
    for ids, must_succeed in ((needs_finished, False), (needs, True)):
        if ids is not None:
            parents |= dict.fromkeys(check_ids(ids), must_succeed)
    return list(parents.items())


def check_ids(ids: Iterable[object], parse: Callable[[str], int] = parse_id) -> list[int]:
    """An empty list is most likely an unset variable, and would mean starting too early."""
    given = [ids] if isinstance(ids, int | str) else list(islice(ids, limits.PARENTS + 1))
    if not given:
        raise InvalidInput("the list of ids is empty", remedy="is a variable unset?")
    if len(given) > limits.PARENTS:
        raise InvalidInput("a list takes at most 100,000 ids")
    return [parse(str(each)) for each in given]


def _retry_headers(headers: Mapping[str, str]) -> dict[str, object]:
    """The options that the `retry...` headers stand for. Options given outright win over them."""
    options: dict[str, object] = {}
    try:
        if (name := "retryRetries") in headers:
            options["retries"] = parse_integer(headers[name], -1)
        if (name := "retryAckInterval") in headers:
            seconds = parse_integer(headers[name], 1, limits.DURATION_SECONDS * 1000) / 1000
            options |= {"ack_timeout": seconds, "interval": seconds}
            options |= {"backoff": "fixed", "jitter": 0.0}
    except InvalidInput as error:
        raise error.within(f"the header {name}") from None
    return options


def make_draft(
    body: bytes | str, key: str | None = None, group: str | None = None, ack_id: str | None = None
) -> Draft:
    if type(body) is not bytes:
        body = _as_bytes(body)
    if len(body) > limits.BODY_BYTES:
        raise InvalidInput(
            "the body is larger than 16 MiB", remedy="store it elsewhere and send its path"
        )
    return (
        body,
        None if key is None else check_label(key, "key"),
        None if group is None else check_label(group, "group"),
        None if ack_id is None else check_label(ack_id, "ack id"),
    )


def _as_bytes(body: object) -> bytes:
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    if not isinstance(body, str):
        raise InvalidInput(f"a body is bytes or text, not {type(body).__name__}")
    try:
        return body.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InvalidInput(
            "the body has a lone surrogate, so it is not text", remedy="give bytes"
        ) from None


class Spool:
    """Drafts read to their end in bounded memory, to be gone through in chunks, more than once."""

    def __init__(self, drafts: Iterable[Draft]) -> None:
        self.count = 0
        self._chunks: list[list[Draft]] = []
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._spilled_sizes: list[int] = []
        try:
            self._fill(drafts)
        except BaseException:
            self.close()
            raise

    def _fill(self, drafts: Iterable[Draft]) -> None:
        chunk: list[Draft] = []
        size = 0
        for draft in drafts:
            chunk.append(draft)
            size += len(draft[0]) + _DRAFT_OVERHEAD
            if draft[1] or draft[2] or draft[3]:
                size += limits.LABEL_BYTES
            if len(chunk) == limits.BATCH or size > _CHUNK_BYTES:
                self._keep(chunk, size)
                chunk, size = [], 0
        if chunk:
            self._keep(chunk, size)

    def _keep(self, chunk: list[Draft], size: int) -> None:
        self.count += len(chunk)
        self._bytes += size
        if self.count > limits.MESSAGES_PER_ENQUEUE:
            raise InvalidInput(
                "one enqueue takes at most 1,000,000 messages",
                remedy="split the input, or use --stream",
            )
        if self._bytes <= _MEMORY_BYTES:
            self._chunks.append(chunk)
            return

        try:
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (see `close`)
            self._spilled_sizes.append(self._file.write(marshal.dumps(chunk)))
            self._file.flush()
        except OSError as error:
            raise StoreFailure(f"can't hold the input in TMPDIR: {error.strerror}") from error

    def __iter__(self) -> Iterator[list[Draft]]:
        yield from self._chunks
        if self._file:
            self._file.seek(0)
            for size in self._spilled_sizes:
                yield marshal.loads(self._file.read(size))

    def close(self) -> None:
        if self._file:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
