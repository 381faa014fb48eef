"""`enqueue`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from reliq_cli.arguments.declarations import Call, command, option, optional, switch
from reliq_cli.arguments.options import COLUMNS, ENCODING, QUEUE, TxOption
from reliq_cli.arguments.policies import MessageOptions
from reliq_cli.commands.opening import open_store, warn_about_options
from reliq_cli.output.streams import json_text, open_input, read_input, say, write_stored_ids
from reliq_store import lazy
from reliq_store.model import limits
from reliq_store.model.errors import Conflict, InvalidInput
from reliq_store.model.text import plural, quoted
from reliq_store.queue.drafts import Draft, Envelope, Spool, make_draft
from reliq_store.queue.enqueue import Enqueued, commit_alone
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork

with lazy.imports():
    from reliq_cli.input import arrivals, bulk
    from reliq_cli.output import progress
    from reliq_store.admin import same_keys
    from reliq_store.features.transactions import staging


class BulkOptions(Call):
    section = "Bulk input"
    each = option(
        "--each", "line|nul|jsonl|json|csv|tsv", "One message for each item of the input.", str
    )
    key_field = option(
        "--key-field", "FIELD", "The field or column that gives each item's --key.", str
    )
    group_field = option("--group-field", "FIELD", "The one that gives its --group.", str)
    ack_id_field = option("--ack-id-field", "FIELD", "The one that gives its --ack-id.", str)
    encoding = ENCODING
    delimiter = option(
        "--delimiter", "CHAR", "What parts the cells of CSV. Default: as in its header.", str
    )
    columns = COLUMNS
    stream = switch("--stream", "Commit items as they arrive, instead of all or nothing.")


class EnqueueCall(TxOption, BulkOptions, MessageOptions):
    queue = QUEUE
    body = optional("BODY", "The message. Default: --file, else stdin.", os.fsencode)
    file = option("--file", "PATH", "Read the body, or the items, from this file; - is stdin.", str)
    allow_empty = switch("--allow-empty", "Store an empty body if stdin is empty.")
    json = switch("--json", "Print the ids as JSON, with the number of duplicates.")


@command(
    "enqueue",
    examples=[
        "reliq enqueue mail < letter.eml",
        "reliq enqueue builds main --key main --delay 5m",
        "find . -name '*.png' -print0 | reliq enqueue thumbnails --each nul",
        "tail -f events.jsonl | reliq enqueue events --each jsonl --stream",
    ],
)
def enqueue(call: EnqueueCall) -> None:
    """Store a message and print its id.

    It never runs anything: a worker does, or reliq receive hands the message out. A body is up to
    16 MiB of any bytes, and comes back exactly. Given BODY, it leaves stdin alone.

    With --each, it stores one message for each item, all or nothing, and prints one id a line.
    For an item whose key is taken, that is the id of the message which has the key. If that
    message has another body, it exits 4 and stores nothing.

    In a transaction the messages are staged, and appear when it commits.
    """
    _check_combination(call)
    _say_what_is_ignored(call)
    sender = _Sender(call)
    if call.each is not None:
        _enqueue_each(call, call.each, sender)
        return
    draft = make_draft(_body(call), call.key, call.group, call.ack_id)
    with sender.open() as database:
        enqueued = sender.store(database, [[draft]])
        sender.report(enqueued)
        if sender.duplicates:
            holder = database.read(Snapshot.messages, "id = ?", enqueued.ids)
            whose = "".join(f" by message {m.id}, which is {m.state}" for m in holder)
            say(f"the key {quoted(call.key)} is taken{whose}, so nothing was stored")


def _check_combination(call: EnqueueCall) -> None:
    if call.body is not None and (call.file is not None or call.each is not None):
        other = "--each, which reads stdin or --file" if call.file is None else "--file"
        raise InvalidInput(f"BODY can't be given with {other}", remedy="drop one of them")
    if call.each is None:
        fields = ("key_field", "group_field", "ack_id_field")
        for name in (*fields, "encoding", "delimiter", "columns", "stream"):
            if getattr(call, name) not in (None, False):
                raise InvalidInput(f"--{name.replace('_', '-')} needs --each, as in --each jsonl")
        return
    for flag, value in (("--key", call.key), ("--ack-id", call.ack_id)):
        if value is not None:
            raise InvalidInput(
                f"{flag} names a single message", remedy=f"with --each, use {flag}-field"
            )
    if call.group is not None and call.group_field is not None:
        raise InvalidInput(
            "--group and --group-field both give the group", remedy="drop one of them"
        )


def _say_what_is_ignored(call: EnqueueCall) -> None:
    if call.allow_empty and call.each is not None:
        say("--allow-empty is ignored with --each, which skips empty items")


def _body(call: EnqueueCall) -> bytes:
    if call.body is not None:
        return bytes(call.body)
    body = read_input(call.file, limits.BODY_BYTES)
    if not body and call.file in (None, "-") and not call.allow_empty:
        raise InvalidInput(
            "stdin is empty", remedy="give a BODY, or --allow-empty to store an empty one"
        )
    return body


class _Sender:
    """Stores drafts in the call's envelope, prints their ids, and keeps count."""

    def __init__(self, call: EnqueueCall) -> None:
        self._call = call
        self._envelope: Envelope = call.envelope(call.queue)
        self._tx = call.transaction()
        self.items = self.duplicates = 0
        self.lines: list[int] = []  # under --key-field, of each item that is not yet stored

    def open(self) -> Database:
        database = open_store(self._call, create=self._tx is None, writes=True)
        call = self._call
        warn_about_options(
            database, call.queue, call.policy, has_key=bool(call.key or call.key_field)
        )
        return database

    def send(self, database: Database, chunks: Iterable[Sequence[Draft]]) -> None:
        self.report(self.store(database, chunks))

    def store(self, database: Database, chunks: Iterable[Sequence[Draft]]) -> Enqueued:
        try:
            return self._store(database, chunks)
        except same_keys.OtherBody as error:
            raise Conflict(
                f"line {self.lines[error.position]}: {error.cause}", remedy=error.remedy
            ) from None

    def _store(self, database: Database, chunks: Iterable[Sequence[Draft]]) -> Enqueued:
        envelope, tx = self._envelope, self._tx
        if tx is None and self._call.key_field is None:
            return commit_alone(database, envelope, chunks)

        def send(change: UnitOfWork) -> Enqueued:
            checked = chunks
            if self._call.key_field is not None:
                checked = same_keys.checked(change, envelope.queue, chunks, tx)
            return staging.send(change, tx, envelope, checked)

        return database.write(send)

    def report(self, enqueued: Enqueued) -> None:
        ids, duplicates = enqueued
        self.items += len(ids)
        self.duplicates += duplicates
        del self.lines[: len(ids)]
        if self._call.json:
            write_stored_ids([json_text({"ids": ids, "duplicates": duplicates})], self.items)
        else:
            write_stored_ids(ids, self.items)


def _enqueue_each(call: EnqueueCall, form: str, sender: _Sender) -> None:
    layout = bulk.Layout(
        form,
        call.encoding,
        call.delimiter,
        call.key_field,
        call.group_field,
        call.ack_id_field,
        call.columns,
    )
    group = make_draft(b"", group=call.group)[2]

    def drafts(stream: BinaryIO) -> Iterator[Draft]:
        items = bulk.read_items(stream, layout, sender.lines.append if call.key_field else None)
        return ((body, key, group, ack_id) for body, key, _, ack_id in items) if group else items

    with open_input(call.file) as stream:
        if call.stream:
            lines = arrivals.Arrivals(stream, drafts)
            with sender.open() as database:
                lines.forward(lambda batch: _send_up_to_conflict(sender, database, batch))
        else:
            _send_all_or_nothing(sender, drafts(stream))
    if not sender.items:
        say("the input has no items, so nothing was stored")
    elif sender.duplicates:
        stored = sender.items - sender.duplicates
        say(f"stored {stored:,}, and skipped {plural(sender.duplicates, 'duplicate')}")


class _CountingSpool(Spool):
    taken = 0

    def __iter__(self) -> Iterator[list[Draft]]:
        self.taken = 0
        for chunk in super().__iter__():
            yield chunk
            self.taken += len(chunk)


def _send_all_or_nothing(sender: _Sender, drafts: Iterator[Draft]) -> None:
    def counted(bar: "progress.Progress") -> Iterator[Draft]:
        for draft in drafts:
            bar.advance()
            yield draft

    with (
        progress.Progress("reading") as bar,
        _CountingSpool(counted(bar) if bar.is_wanted else drafts) as spool,
    ):
        bar.hide()  # Opening the store may have something to say.
        with sender.open() as database:
            with bar.following("storing", lambda: spool.taken, spool.count):
                enqueued = sender.store(database, spool)
            sender.report(enqueued)


def _send_up_to_conflict(sender: _Sender, database: Database, batch: list[Draft]) -> None:
    """How a stream happened to be batched must not decide which of its items are stored."""
    try:
        sender.send(database, [batch])
    except Conflict:
        for draft in batch:
            sender.send(database, [[draft]])
