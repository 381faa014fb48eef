"""What a command that changes, copies or waits for many messages says of them."""

from collections.abc import Iterable, Iterator, Sequence

from reliq_cli.output.progress import Progress
from reliq_cli.output.safety import one_line
from reliq_cli.output.streams import complain, json_text, say, write_ids, write_json
from reliq_store import lazy
from reliq_store.model.selectors import Batch
from reliq_store.model.states import FINISHED
from reliq_store.model.text import plural, quoted

with lazy.imports():
    import difflib

_NAMED_FAILURES = 10
_GONE = {
    "discarded": "did not succeed, and has been deleted",
    "unknown": "has been deleted, and whether it succeeded is not known",
}


def write_batches(
    batches: Iterable[Batch], done: str, *, dry_run: bool, as_json: bool, with_bar: bool = True
) -> Batch:
    """Prints each batch's ids once it is committed, or JSON at the end. Returns their sum."""
    total = Batch([], [])
    with Progress("checked" if dry_run else done) as progress:
        for batch in batches:
            progress.hide()
            if not as_json:
                write_ids(batch.changed)
            for message_id, reason in batch.skipped:
                complain(f"message {message_id} was not {done}: {reason}")
            total.changed.extend(batch.changed)
            total.skipped.extend(batch.skipped)
            if with_bar:
                progress.advance(len(batch.changed))
    if as_json:
        skipped = [{"id": message_id, "reason": reason} for message_id, reason in total.skipped]
        write_ids([json_text({"ids": total.changed, "skipped": skipped, "dry_run": dry_run})])
    if dry_run:
        say(f"{plural(len(total.changed), 'message')} would be {done}; nothing was changed")
    elif not total.changed and not total.skipped:
        say(f"there was no message to be {done}")
    return total


def complain_of_failures(failed: Sequence[tuple[int, str]], reliq: str) -> None:
    """Given the id of each message that was waited for in vain, and what became of it."""
    for message_id, state in failed[:_NAMED_FAILURES]:
        where = f"; see {reliq} inspect {message_id}" if state in FINISHED else ""
        complain(f"message {message_id} {_GONE.get(state, f'is {state}')}{where}")
    if len(failed) > _NAMED_FAILURES:
        complain(f"{len(failed) - _NAMED_FAILURES:,} more did not succeed; see {reliq} list")


def say_undoing(undo_ids: Sequence[int]) -> None:
    """An undo's output is kept and not shown, so this says where."""
    which = "as" if len(undo_ids) == 1 else "starting with"
    say(f"undoing {plural(len(undo_ids), 'step')}, {which} message {undo_ids[0]}")


def close_match(name: str, known: Sequence[str]) -> str | None:
    return next(
        (f"did you mean {quoted(n)}?" for n in difflib.get_close_matches(name, known, 1)), None
    )


def say_if_new_queue(name: str, known: Sequence[str], *, dry_run: bool) -> None:
    if name not in known:
        created = f"{'this would create' if dry_run else 'created'} the queue {quoted(name)}"
        say("; ".join(filter(None, (created, close_match(name, known)))))


def difference(message_id: int, old: bytes, new: bytes) -> Iterator[str]:
    """Between two bodies, as a unified diff."""
    # Control characters are shown as escapes, and a final newline as an empty line.
    before, after = (body.decode(errors="surrogateescape").split("\n") for body in (old, new))
    names = (f"message {message_id}", f"message {message_id}, transformed")
    return map(one_line, difflib.unified_diff(before, after, *names, lineterm=""))


def write_transfer(sentence: str, count: int, file: str, *, as_json: bool) -> None:
    """The sentence has a place for the messages, and one for the file."""
    if as_json:
        write_json({"file": file, "messages": count})
    else:
        say(sentence.format(plural(count, "message"), "stdin" if file == "-" else file))
