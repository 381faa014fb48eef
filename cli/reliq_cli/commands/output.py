"""`output`: print or follow what messages have printed."""

import os
from collections.abc import Iterable

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import parse_count
from reliq_cli.arguments.selectors import IDS, Selectors
from reliq_cli.commands.looking import say_if_no_queue
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output.printed import OutputWriter
from reliq_cli.output.streams import complain, say
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput, NotFound
from reliq_store.model.rows import MessageRow
from reliq_store.model.selectors import to_selector
from reliq_store.model.states import DONE
from reliq_store.queue import history
from reliq_store.queue.output import STDERR, STDOUT, Excerpt
from reliq_store.reports import output as printed
from reliq_store.reports.output import News
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.output import changes

_NAMED = 10
_NO_MATCH = "no message matches"


class OutputCall(Selectors):
    ids = IDS
    attempt = option("--attempt", "N", "That attempt's, in place of the last one's.", parse_count)
    step = option("--step", "NAME", "That step's, in place of an attempt's.", str)
    last = switch("--last", "Only the newest of the messages.")
    stderr = switch("--stderr", "Print their stderr, in place of their stdout.")
    tag = switch("--tag", "Put the id and a tab before each line.")
    follow = switch("--follow", "Print both streams as they come, until all finish.", short="-f")


@command(
    "output",
    examples=[
        "reliq output 17 --follow",
        "reliq output -q thumbnails --state dead --stderr --tag",
        "reliq output -q backups --last > backup.log",
    ],
)
def output(call: OutputCall) -> int:
    """Print what messages have printed, even while they run.

    It prints the stdout of each one's last attempt, in order of id. In a pipe the bytes are
    exact, but for a newline after one that lacks it and is followed by another. If some were cut,
    it prints the rest and exits 1; --output-limit says how much is kept.

    --follow goes on through retries, and then exits as wait does: 0 if all are done, 1 if any
    is dead or cancelled, and 3 if none matches.
    """
    if not (call.ids or call.last or call.has_selector()):
        raise InvalidInput("say which messages: give ids, a selector such as --queue, or --last")
    if call.step is not None and (call.attempt or call.follow):
        raise InvalidInput(
            "--step prints what a step has kept", remedy="drop --attempt and --follow"
        )
    with open_store(call) as database:
        say_if_no_queue(database, call.queue)
        messages = printed.select(database, to_selector(call.ids, call.selection()), last=call.last)
        return (_follow if call.follow else _print)(call, database, messages)


def _read(call: OutputCall, database: Database, message: MessageRow) -> Excerpt:
    try:
        if call.step is not None:
            return printed.read_step(
                database, message, call.step, STDERR if call.stderr else STDOUT
            )
        return printed.read(database, message, call.attempt, STDERR if call.stderr else STDOUT)
    except NotFound:
        if call.ids:
            raise
        return Excerpt()


def _is_masked_result(
    call: OutputCall, database: Database, message: MessageRow, kept: Excerpt
) -> bool:
    is_result = message.state == DONE and not (call.stderr or call.step or call.attempt)
    is_suspect = is_result and b"***" in kept.data
    return is_suspect and database.read(history.kept_stdout, message.id).is_masked


def _print(call: OutputCall, database: Database, messages: Iterable[MessageRow]) -> int:
    writer, count, cut = OutputWriter(1, tags=call.tag), 0, 0
    for message in messages:
        kept = _read(call, database, message)
        writer.write(message.id, kept.data)
        if os.isatty(1):  # A remark on stderr needs a line of its own.
            writer.finish()
        count += 1
        cut += kept.is_cut
        if kept.is_cut and cut <= _NAMED:
            complain(f"the output of message {message.id} was cut; --output-limit keeps more")
        elif call.ids and not message.attempts:
            say(f"message {message.id} has not run")
        elif _is_masked_result(call, database, message, kept):
            say(f"the output of message {message.id} has *** in place of a secret")
    writer.finish()
    if cut > _NAMED:
        complain(f"so was that of {cut - _NAMED:,} more")
    if not count:
        say(_NO_MATCH)
    return 1 if cut else 0


def _follow(call: OutputCall, database: Database, messages: Iterable[MessageRow]) -> int:
    writers = {STDOUT: OutputWriter(1, tags=call.tag), STDERR: OutputWriter(2, tags=call.tag)}
    if call.stderr:
        writers = {STDERR: writers[STDOUT]}
    attempts = {message.id: call.attempt or message.attempts or 1 for message in messages}
    if not attempts:
        raise NotFound(f"{_NO_MATCH}, so there was nothing to follow")

    def show(news: News) -> None:
        if news.stream not in writers:
            return
        if news.attempt > attempts[news.message_id]:
            attempts[news.message_id] = news.attempt
            say(f"message {news.message_id}, attempt {news.attempt}:")
        if news.missed:
            complain(f"{news.missed:,} bytes of message {news.message_id}'s {news.stream} were cut")
        writers[news.stream].write(news.message_id, news.data)

    failed = printed.follow(database, attempts, show)
    for writer in writers.values():
        writer.finish()
    if not failed:
        return 0

    changes.complain_of_failures(failed, command_prefix(call))
    return 1
