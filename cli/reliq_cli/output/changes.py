"""What a command that changes or copies many messages says that it did."""

from collections.abc import Iterable

from reliq_cli.output.progress import Progress
from reliq_cli.output.streams import complain, json_text, say, write_ids, write_json
from reliq_store.model.rows import Batch
from reliq_store.model.text import plural


def write_batches(batches: Iterable[Batch], done: str, *, dry_run: bool, as_json: bool) -> Batch:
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
            progress.advance(len(batch.changed))
    if as_json:
        skipped = [{"id": message_id, "reason": reason} for message_id, reason in total.skipped]
        write_ids([json_text({"ids": total.changed, "skipped": skipped, "dry_run": dry_run})])
    if dry_run:
        say(f"{plural(len(total.changed), 'message')} would be {done}; nothing was changed")
    elif not total.changed and not total.skipped:
        say(f"there was no message to be {done}")
    return total


def write_transfer(sentence: str, count: int, file: str, *, as_json: bool) -> None:
    """The sentence has a place for the messages, and one for the file."""
    if as_json:
        write_json({"file": file, "messages": count})
    else:
        say(sentence.format(plural(count, "message"), "stdin" if file == "-" else file))
