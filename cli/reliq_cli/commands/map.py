"""`map`: run a command once for each line."""

import os
import shlex
import signal
from collections.abc import Iterator
from contextlib import suppress

from reliq_cli.arguments.declarations import OptionGroup, command, option, switch
from reliq_cli.arguments.options import BARE_CMD
from reliq_cli.arguments.policies import LABEL, policy_options_with, setting_options
from reliq_cli.commands.opening import open_for_caller, refuse_if_in_transaction, warn_about_options
from reliq_cli.commands.storing import LEASE, MaskOption
from reliq_cli.input.bulk import Layout, read_items
from reliq_cli.output import safety, streams
from reliq_cli.output.streams import complain, say
from reliq_cli.process import destination, masking
from reliq_cli.worker.mapping.template import Template
from reliq_cli.worker.mapping.worker import MapWorker
from reliq_store import lazy
from reliq_store.features.calls import callers, maps
from reliq_store.features.calls.maps import MapRequest
from reliq_store.model import limits
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.text import check_name, parse_integer, plural
from reliq_store.policy.settings import AT_MOST_ONCE, Settings, is_told, parse_settings
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.commands import scripts
    from reliq_cli.worker import telling
    from reliq_store.features.alerts import events, wording

_LIMITS = ("rate", "breaker", "breaker_cooldown", "keep")
_AFTER_A_SIGNAL_SECONDS = 2.0


def _parse_name(text: str) -> str:
    return check_name(text, most=limits.NAME_CHARACTERS - len("map/"))


class MapCall(MaskOption):
    argv = BARE_CMD
    jobs = option(
        "--jobs",
        "N",
        "How many at a time. Default: the cores.",
        lambda text: parse_integer(text, 1, 1024),
        short="-j",
    )
    file = option("--file", "PATH", "Read the items from this file, and not stdin.", str)
    null = switch("--null", "Items end with NUL, as from find -print0.", short="-0")
    keep_order = switch("--keep-order", "Print the output in the order of the input.", short="-k")
    tag = switch("--tag", "Put the item and a tab before each line of output.")
    fail_fast = switch("--fail-fast", "Start nothing after the first item has failed for good.")
    name = option("--name", "NAME", "Remember which items have succeeded.", _parse_name)
    fresh = switch("--fresh", "With --name: forget them, and start over.")
    dry_run = switch("--dry-run", "Print the commands, and run none.")
    lease = LEASE
    policy = OptionGroup(
        [*policy_options_with(retries="0"), LABEL, *setting_options(_LIMITS, "Policy options")]
    )


@command(
    "map",
    examples=[
        "ls *.png | reliq map -j 4 convert {} small/{}",
        "find . -name '*.log' -print0 | reliq map -0 --name zip gzip",
        "reliq map --file urls --retries 3 --rate 5/s --keep-order curl -fsS > pages",
    ],
)
def map_(call: MapCall) -> int:
    """Run a command once for each line.

    {} in an argument is the item. {.} is the item without its extension, {/} its last part, {//}
    its folder, and {/.} its last part without the extension. With none of them, the item is the
    last argument. No shell sees it.

    Each item's output is printed whole when it ends. A failed attempt's goes to stderr. The default
    is --retries 0. Exit 1 unless every item is done.

    With --name, a later call runs only the items that have not succeeded, and prints the stored
    output of the others in their place.
    """
    template = Template(call.argv)
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named map over", remedy="add --name, or drop it")
    if not call.dry_run:
        refuse_if_in_transaction(call)
    settings = _settings(call)
    layout = Layout(
        "nul" if call.null else "line",
        nul_remedy="use -0, or convert UTF-16 with iconv",
        size_remedy="each item must end with a newline, or under -0 with a NUL",
    )
    items = (body for body, *_ in read_items(streams.open_input(call.file), layout))
    if call.dry_run:
        streams.write_lines(_as_shell(template.argv(item)) for item in items)
        return 0
    with open_for_caller(call, keeps=call.name is not None) as database:
        holder = Holder(database, call.lease)
        request = MapRequest(
            holder,
            template.words,
            settings,
            call.name,
            call.fresh,
            is_sole=call.name is None,
            needs_output=destination.of_stdout() == "result",
        )
        if call.name is None and "RELIQ_RECEIPT" in os.environ:
            return _as_step(call, database, request, items)
        return _run(call, database, request, items)


def _as_step(call: MapCall, database: Database, request: MapRequest, items: Iterator[bytes]) -> int:
    step = scripts.CallStep.reach(database, "map", call.argv)
    if step is None:
        return _run(call, database, request, items)
    status = _run(call, database, request._replace(name=step.name), items)
    step.finish(status)
    return status


def _settings(call: MapCall) -> Settings:
    return {"retries": 0} | parse_settings(call.policy, working_folder, for_queue=True)


def _as_shell(argv: list[str]) -> str:
    """One line that bash would read as these arguments, and that can't act on a terminal."""

    def word(text: str) -> str:
        if safety.one_line(text) == text:
            return shlex.quote(text)
        return "$'" + repr(b'"' + os.fsencode(text))[3:]

    return " ".join(map(word, argv))


def _run(call: MapCall, database: Database, request: MapRequest, items: Iterator[bytes]) -> int:
    while (resumes := database.write(maps.start, request)) is None:
        pass
    worker = notice = None
    try:
        if call.name is not None:
            verb = "resuming" if resumes else "starting"
            say(f"{verb} the queue {request.queue} in {database.backend.name}")
        warn_about_options(database, request.queue, call.policy, has_key=False)
        worker = MapWorker(
            database,
            request,
            items,
            call.jobs or _cores(),
            env=masking.with_names(call.mask),
            in_order=call.keep_order,
            tags=call.tag,
            fails_fast=call.fail_fast,
        )
        worker.run()
        notice = _notice(call, database, request, worker)
    finally:
        _end(database, request, worker, is_named=call.name is not None)
    try:
        return _conclude(call, worker, request.name != call.name)
    finally:
        if notice:
            telling.tell(database, worker.policy.notify, notice)


def _notice(
    call: MapCall, database: Database, request: MapRequest, worker: MapWorker
) -> "wording.Notice | None":
    tally = worker.tally
    if tally.failed and worker.policy.notify and is_told(call.policy) and not worker.signals:
        counts = request.queue, request.template[0], tally.failed, tally.read
        with suppress(*STORE_TROUBLE):
            return database.read(events.of_map, *counts, is_kept=request.name is not None)
    return None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _is_complete(worker: MapWorker) -> bool:
    tally, reader = worker.tally, worker.reader
    return reader.is_exhausted and not reader.error and tally.done + tally.skipped == tally.read


def _end(
    database: Database, request: MapRequest, worker: MapWorker | None, *, is_named: bool
) -> None:
    """The queue of a map inside a script is left to go with its step."""
    with suppress(*STORE_TROUBLE):  # Its lease runs out, and any sweep then does the same.
        if worker and _is_complete(worker) and is_named:
            database.write(maps.succeed, request)
        while database.write(callers.end, request.holder.token, "its map ended before it did"):
            pass
        if database.read(callers.released_maps):
            while database.write(maps.remove_released):
                pass
    if worker:
        worker.printer.finish(_AFTER_A_SIGNAL_SECONDS if worker.signals else None)


def _conclude(call: MapCall, worker: MapWorker, is_step: bool) -> int:
    tally = worker.tally
    if isinstance(worker.printer.error, BrokenPipeError):
        return 128 + signal.SIGPIPE
    if tally.skipped:
        say(f"skipped {plural(tally.skipped, 'item')} that had already succeeded")
    for failure in tally.failures:
        complain(f"failed: {failure}")
    if tally.cut:
        complain(
            f"the stored output of {plural(tally.cut, 'skipped item')} is not whole and exact, so "
            "it is left out; --fresh runs every item again"
        )
    if tally.unheld:
        items = plural(len(tally.unheld), "item")
        complain(f"the output of {items} could not be held, so it is left out: {tally.unheld[0]}")
    if not _is_complete(worker) and (tally.read or worker.signals):
        complain(f"{_summary(worker)}; {_how_to_go_on(call, worker, is_step)}")
    if error := worker.printer.error or worker.reader.error:
        raise error
    if worker.signals:
        return 128 + worker.signals[0]
    return int(bool(tally.cut or tally.unheld) or not _is_complete(worker))


def _summary(worker: MapWorker) -> str:
    tally = worker.tally
    parts = [f"{tally.done + tally.skipped:,} of {plural(tally.read, 'item')} done"]
    parts += [f"{tally.failed:,} failed"] if tally.failed else []
    if left := tally.read - tally.done - tally.skipped - tally.failed:
        parts.append(f"{left:,} cancelled")
    if not worker.reader.is_exhausted or worker.reader.error:
        parts.append("and the rest not read")
    return ", ".join(parts)


def _how_to_go_on(call: MapCall, worker: MapWorker, is_step: bool) -> str:
    if is_step:
        return "the script's next attempt runs only what is not done"
    if call.name is None:
        return "with --name NAME, a second call would run only what is not done"
    again = f"call it again{' without --fresh' if call.fresh else ''}"
    if worker.policy.delivery == AT_MOST_ONCE:
        return f"{again} to run any that never started; --delivery at-least-once adds the rest"
    return f"{again} to run only what is not done"


COMMANDS = (map_,)
