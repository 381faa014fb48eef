"""Reading and following what messages print."""

from collections.abc import Callable, Iterator, Sequence

from reliq_store import lazy
from reliq_store.features.steps import step_rows
from reliq_store.model import limits
from reliq_store.model.errors import NotFound
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import Selector
from reliq_store.model.states import FINISHED, RUNNING
from reliq_store.model.text import plural, quoted
from reliq_store.queue import history, output
from reliq_store.queue.output import STDOUT, STREAMS, Excerpt, Stream
from reliq_store.reports import selection
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline, outlast
from reliq_store.storage.unit_of_work import Snapshot, batches
from reliq_store.tuples import NamedTuple

with lazy.imports():
    from reliq_store.reports import wait


_FOLLOW_SECONDS = 0.2  # New output wakes nobody, as that would wake every idle worker.


class News(NamedTuple):
    """Output that a follower has not yet seen."""

    message_id: int
    attempt: int
    stream: Stream
    data: bytes
    missed: int  # how many bytes before it were cut unseen


def select(database: Database, selector: Selector, *, last: bool) -> Iterator[MessageRow]:
    database.read(selection.require_all, selector.ids)
    newest: list[MessageRow] = []
    for page in selection.pages(database, selector):
        newest = page[-1:]
        yield from () if last else page
    yield from newest if last else ()


def read(database: Database, message: MessageRow, attempt: int | None, stream: Stream) -> Excerpt:
    """By default, the last attempt's. Raises NotFound for one that has not been made."""
    if attempt is not None and attempt > message.attempts:
        made = plural(message.attempts, "attempt")
        raise NotFound(f"message {message.id} has had {made}, so there is no attempt {attempt}")
    return database.read(output.read, message, attempt or message.attempts, stream)


def read_step(database: Database, message: MessageRow, name: str, stream: Stream) -> Excerpt:
    def of_step(view: Snapshot) -> Excerpt:
        if (step := step_rows.named(view, message.id, name)) is None:
            cause = f"message {message.id} has no step {quoted(name)}"
            raise NotFound(cause, remedy=f"see reliq inspect {message.id}")
        query = f"SELECT {stream} FROM reliq_steps WHERE message_id = ? AND position = ?"
        data = view.sql.value(query, step[:2]) or b""
        is_cut = step.is_cut if stream == STDOUT else len(data) >= limits.OUTPUT_BYTES
        return Excerpt(data=data, start=int(is_cut))

    return database.read(of_step)


def follow(
    database: Database, first_attempts: dict[int, int], show: Callable[[News], None]
) -> Sequence[tuple[int, str]]:
    """Until these messages finish. Returns those that did not succeed, each with its state."""
    if not first_attempts:
        return []
    cursors = {each: _Cursor(attempt) for each, attempt in first_attempts.items()}

    def look(*_: object) -> None:
        outlast(
            lambda: _show_news(database, cursors, show), Deadline(None), database.listener.on_outage
        )

    selector = Selector(tuple(cursors))
    return wait.wait(database, selector, None, look, _FOLLOW_SECONDS).failed


def _show_news(
    database: Database, cursors: dict[int, "_Cursor"], show: Callable[[News], None]
) -> None:
    for ids in batches(list(cursors)):
        for message in database.read(_with_news, ids, cursors):
            cursor = cursors[message.id]
            while cursor.attempt <= message.attempts:
                for stream in STREAMS:
                    if news := database.read(cursor.advance, message, stream):
                        show(news)
                if cursor.attempt == message.attempts and message.state == RUNNING:
                    break
                cursor = cursors[message.id] = _Cursor(cursor.attempt + 1)
            if message.state in FINISHED:
                del cursors[message.id]


class _Cursor:
    """How far one message's output has been shown."""

    def __init__(self, attempt: int) -> None:
        self.attempt = attempt
        self._offsets = dict.fromkeys(STREAMS, 0)
        self._shortened_by = 0  # by the masking of the stdout that has been shown

    def advance(self, view: Snapshot, message: MessageRow, stream: Stream) -> News | None:
        offset = self._offsets[stream]
        key, is_shortened = (message.id, self.attempt), stream == STDOUT and self._shortened_by
        if is_shortened and history.has_exact_stdout(view, *key):
            offset = self._offsets[stream] = offset + self._shortened_by
            self._shortened_by = 0
        found = output.read(view, message, self.attempt, stream, offset)
        if found.end <= offset and not found.data:
            return None
        self._offsets[stream] = found.end
        if stream == STDOUT:
            self._shortened_by = output.stdout_shortened_by(view, *key)
        return News(message.id, self.attempt, stream, found.data, max(0, found.start - offset))


def _with_news(view: Snapshot, ids: list[int], cursors: dict[int, _Cursor]) -> list[MessageRow]:
    counts = view.sql.rows("SELECT id, attempts FROM reliq_messages WHERE id = ANY(?)", (ids,))
    begun = [each for each, attempts in counts if attempts >= cursors[each].attempt]
    return view.messages("id = ANY(?) ORDER BY id", (begun,)) if begun else []
