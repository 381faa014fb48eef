"""`map`: run a command once for each line."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from reliq_cli.arguments.declarations import OptionGroup, command, option, repeated, switch
from reliq_cli.arguments.options import ASSUME_SAME, BARE_CMD, INPUT
from reliq_cli.arguments.policies import LABEL, policy_options_with, setting_options
from reliq_cli.commands.opening import open_for_caller, refuse_if_in_transaction, warn_about_options
from reliq_cli.commands.storing import LEASE, MaskOption
from reliq_cli.input.bulk import Layout, read_items
from reliq_cli.output import safety, streams
from reliq_cli.output.streams import say
from reliq_cli.process import destination, enclosing, environment, fingerprinting, masking
from reliq_cli.worker.mapping import verdict
from reliq_cli.worker.mapping.items import Item, examined
from reliq_cli.worker.mapping.template import Template, has_place
from reliq_cli.worker.mapping.worker import MapWorker
from reliq_store import lazy
from reliq_store.features.calls import callers, expiry, maps
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, StepRequest
from reliq_store.model import limits
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.selectors import check_filled
from reliq_store.model.text import check_name, parse_integer, plural, quoted, to_json
from reliq_store.policy.settings import AT_MOST_ONCE, Settings, is_told, parse_settings
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.outages import record_ending
from reliq_store.storage.unit_of_work import Snapshot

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
    step = option("--step", "NAME", "In a script: remember them as a step of it.", check_name)
    input = INPUT
    redo = repeated("--redo", "GLOB", "Forget the items that match.", check_filled)
    assume_same = ASSUME_SAME
    env = repeated(
        "--env",
        "NAME[=VALUE]",
        "Set this variable, as part of the work.",
        environment.parse_variable,
    )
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
    output of the others in their place. --step does the same for the attempts of a script.
    If a file of --input has changed, all the items run again; with --input {}, each whose own
    file has. Exit 4 for another command or folder, or an item's file that has changed otherwise.
    """
    template = Template(call.argv)
    _check_options(call)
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
    if call.step is not None:
        return _as_step(call, template, settings, items)
    with open_for_caller(call, keeps=call.name is not None) as database:
        request = _request(call, database, template, settings)
        script = enclosing.of_call(database) if _lends_steps(call) else None
        return _run(call, database, request, items, script)


def _check_options(call: MapCall) -> None:
    if call.name is not None and call.step is not None:
        raise InvalidInput("--name and --step both say how to remember", remedy="drop one of them")
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named map over", remedy="add --name, or drop it")
    remembering = {"--input": call.input, "--redo": call.redo, "--assume-same": call.assume_same}
    for flag, value in remembering.items():
        if value and call.name is None and call.step is None:
            raise InvalidInput(f"{flag} is for a map that remembers", remedy="add --name or --step")


def _lends_steps(call: MapCall) -> bool:
    """To a script around it. An item that is to undo its steps must have them to itself."""
    return call.name is None and not call.policy.get("undo_on_death")


def _request(
    call: MapCall, database: Database, template: Template, settings: Settings
) -> MapRequest:
    request = MapRequest(
        Holder(database, call.lease),
        template.words,
        settings,
        call.name,
        call.fresh,
        is_sole=call.name is None,
        needs_output=destination.of_stdout() == "result",
        assume_same=call.assume_same,
    )
    if call.name is None and call.step is None:
        return request
    shared = [pattern for pattern in call.input if not has_place(pattern)]
    work = fingerprinting.of_command(template.words, shared, database.location, call.env)
    return request._replace(work=work)


def _as_step(call: MapCall, template: Template, settings: Settings, items: Iterator[bytes]) -> int:
    with scripts.open_script(call, "map --step") as (database, place):
        request = _request(call, database, template, settings)
        work = fingerprinting.in_script(request.work)._replace(stdin=None)
        policy = database.read(Snapshot.queue_policy, request.queue, to_json(settings))
        wanted = StepRequest(
            place,
            str(call.step),
            "map",
            work,
            assume_same=call.assume_same,
            has_at_most_once_items=policy.delivery == AT_MOST_ONCE,
        )
        step, _, remark, _ = checkpoints.start(database, wanted)
        if remark:
            say(remark)
        request = request._replace(name=step.uid, work=work, step=step)
        ending = Ending("interrupted")
        try:
            script = enclosing.of_process() if _lends_steps(call) else None
            status = _run(call, database, request, items, script)
            ending = Ending("failed", f"exit:{status}") if status else Ending()
        finally:
            record_ending(
                lambda: database.write(checkpoints.finish, place, step, ending),
                f"step {quoted(step.name)} ran",
            )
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


def _start(database: Database, request: MapRequest) -> maps.Started:
    told = None
    while not isinstance(started := database.write(maps.start, request), maps.Started):
        if started and started != told:
            say(f"every item runs again, as {(told := started)}")
    return started


def _redo(call: MapCall, database: Database, request: MapRequest) -> None:
    total, redone = 0, maps.Redone(0, "")
    while redone.last is not None:
        redone = database.write(maps.redo, request, call.redo, redone.last)
        total += redone.items
    say(f"--redo forgot {plural(total, 'item')}")


def _run(
    call: MapCall,
    database: Database,
    request: MapRequest,
    texts: Iterator[bytes],
    script: enclosing.Script | None,
) -> int:
    started = _start(database, request)
    own_inputs = list(filter(has_place, call.input))
    items = (
        map(Item, texts) if request.name is None else examined(texts, own_inputs, database.location)
    )
    env = dict(call.env) | masking.with_names(call.mask)
    worker = notice = None
    try:
        if call.name is not None:
            verb = "resuming" if started.resumes else "starting"
            say(f"{verb} the queue {request.queue} in {database.backend.name}")
        if call.redo:
            _redo(call, database, request)
        warn_about_options(database, request.queue, call.policy, has_key=False)
        worker = MapWorker(
            database,
            request,
            items,
            call.jobs or _cores(),
            env=env | (enclosing.inside(request.step) if request.step else {}),
            script=script,
            in_order=call.keep_order,
            tags=call.tag,
            fails_fast=call.fail_fast,
        )
        worker.run()
        notice = _notice(call, database, request, worker)
    finally:
        _end(database, request, worker, started)
    try:
        return verdict.conclude(request, worker, started.new_script, has_inputs=bool(call.input))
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


def _end(
    database: Database, request: MapRequest, worker: MapWorker | None, started: maps.Started
) -> None:
    with suppress(*STORE_TROUBLE):  # Its lease runs out, and any sweep then does the same.
        if worker and request.name is not None:
            has_read_all = worker.reader.is_exhausted and not worker.reader.error
            conclude = partial(
                maps.conclude,
                request=request,
                listed_at=started.at if has_read_all else None,
                is_done=verdict.is_complete(worker),
                has_run=worker.tally.done > 0,
            )
            database.write(conclude)
        while database.write(callers.end, request.holder.token, "its map ended before it did"):
            pass
        if request.name is not None:  # There may be no worker to do it.
            database.write(expiry.remove_from_maps)
        if database.read(expiry.orphans):
            while database.write(expiry.remove_orphans):
                pass
    if worker:
        worker.printer.finish(_AFTER_A_SIGNAL_SECONDS if worker.signals else None)


COMMANDS = (map_,)
