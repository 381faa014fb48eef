"""`map`: run a command once for each line."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial

from reliq_cli.arguments.declarations import OptionGroup, command, option, repeated, switch
from reliq_cli.arguments.options import ASSUME_SAME, INPUT, JUNIT
from reliq_cli.arguments.policies import LABEL, policy_options_with, setting_options
from reliq_cli.commands.map_items import ItemOptions, Items
from reliq_cli.commands.opening import open_for_caller, refuse_if_in_transaction, warn_about_options
from reliq_cli.commands.storing import LEASE, MaskOption
from reliq_cli.output import streams
from reliq_cli.output.streams import say
from reliq_cli.process import destination, enclosing, environment, fingerprinting, masking
from reliq_cli.worker.mapping import verdict
from reliq_cli.worker.mapping.commands import ItemCommands, as_shell
from reliq_cli.worker.mapping.jobs import Job
from reliq_cli.worker.mapping.worker import MapWorker
from reliq_store import lazy
from reliq_store.features.calls import callers, expiry, maps
from reliq_store.features.calls.maps import MapRequest
from reliq_store.features.steps import checkpoints
from reliq_store.features.steps.checkpoints import Ending, StepRequest
from reliq_store.features.steps.model import StepRow
from reliq_store.model import limits
from reliq_store.model.errors import STORE_TROUBLE, InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.selectors import check_filled
from reliq_store.model.text import check_name, plural, quoted, to_json
from reliq_store.policy.settings import (
    AT_MOST_ONCE,
    EXACTLY_ONCE,
    Settings,
    is_told,
    parse_settings,
)
from reliq_store.queue.holders import Holder
from reliq_store.storage.database import Database
from reliq_store.storage.outages import record_ending
from reliq_store.storage.unit_of_work import Snapshot

with lazy.imports():
    from reliq_cli.ci import report as reporting
    from reliq_cli.commands import scripts
    from reliq_cli.output import job_changes
    from reliq_cli.worker import telling
    from reliq_cli.worker.mapping import additions, cases, keys, summary

_LIMITS = ("rate", "breaker", "breaker_cooldown", "keep")
_AFTER_A_SIGNAL_SECONDS = 2.0
_BETWEEN_TRIES_SECONDS = 0.005


def _parse_name(text: str) -> str:
    return check_name(text, most=limits.NAME_CHARACTERS - len("map/"))


class MapCall(ItemOptions, MaskOption):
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
    dry_run = switch("--dry-run", "Print each item's command, done or not, and run none.")
    junit = JUNIT
    lease = LEASE
    policy = OptionGroup(
        [*policy_options_with(retries="0"), LABEL, *setting_options(_LIMITS, "Policy options")]
    )


@command(
    "map",
    examples=[
        "ls *.png | reliq map -j 4 convert {} small/{}",
        "find . -name '*.log' -print0 | reliq map -0 --name zip -n 50 gzip",
        "reliq map --file urls --retries 3 --rate 5/s --keep-order curl -fsS > pages",
        "reliq map --each csv -a people.csv --name invite --results out.csv ./invite {email}",
    ],
)
def map_(call: MapCall) -> int:
    """Run a command once for each line.

    {} in an argument is the item. {.} is the item without its extension, {/} its last part, {//}
    its folder, and {/.} its last part without the extension. {#} is its number, and {%} its
    slot's. With none of them, the item is the last argument. No shell sees it. The words after :::
    are the items, in place of stdin.

    Each item's output is printed whole when it ends. A failed attempt's goes to stderr. The default
    is --retries 0. Exit 1 unless every item is done.

    With --name, a later call runs only the items that have not succeeded, and prints the stored
    output of the others in their place. --step does the same for the attempts of a script.
    If a file of --input has changed, all the items run again; with --input {}, each whose own
    file has. Exit 4 for another command or folder, or a done item whose file or {#} has changed.
    """
    items = Items(call, call.input)
    _check_options(call, items)
    if not call.dry_run:
        refuse_if_in_transaction(call)
    settings = _settings(call)
    jobs = items.read(remembers=call.name is not None or call.step is not None)
    if call.dry_run:
        streams.write_lines(as_shell(items.template.argv(j.items, j.numbers[0])) for j in jobs)
        return 0
    if call.step is not None:
        return _as_step(call, items, settings, jobs)
    with open_for_caller(call, keeps=call.name is not None) as database:
        request = _request(call, database, items, settings)
        script = enclosing.of_call(database) if _lends_steps(call) else None
        report = _report(call, database, items)
        work = partial(_run, call, database, request, items, jobs, script, report)
        return report.around(work) if report else work()


def _report(
    call: MapCall, database: Database, items: Items, step: StepRow | None = None
) -> "reporting.Report | None":
    if not (call.junit or environment.is_reported()):
        return None
    return reporting.Report(
        items.command,
        dict(call.env) | masking.with_names(call.mask),
        name=call.policy.get("label") or call.name,
        step=step,
        junit=call.junit,
        store=database.location,
    )


def _check_options(call: MapCall, items: Items) -> None:
    if items.has_batches and (call.policy.get("fallback") or call.policy.get("alternate")):
        raise InvalidInput("a handler takes one item, and no batch", remedy="drop -n and -X")
    if items.has_batches and call.policy.get("delivery") == EXACTLY_ONCE:
        raise InvalidInput("exactly-once is for one item, and no batch", remedy="drop -n and -X")
    if call.name is not None and call.step is not None:
        raise InvalidInput("--name and --step both say how to remember", remedy="drop one of them")
    others = filter(None, [call.file, call.results, call.failed])
    if call.junit and os.path.realpath(call.junit) in map(os.path.realpath, others):
        raise InvalidInput("--junit names the file of another option", remedy="give it its own")
    if call.fresh and call.name is None:
        raise InvalidInput("--fresh starts a named map over", remedy="add --name, or drop it")
    remembering = {"--input": call.input, "--redo": call.redo, "--assume-same": call.assume_same}
    for flag, value in remembering.items():
        if value and call.name is None and call.step is None:
            raise InvalidInput(f"{flag} is for a map that remembers", remedy="add --name or --step")


def _lends_steps(call: MapCall) -> bool:
    """To a script around it. An item that is to undo its steps must have them to itself."""
    return call.name is None and not call.policy.get("undo_on_death")


def _request(call: MapCall, database: Database, items: Items, settings: Settings) -> MapRequest:
    request = MapRequest(
        Holder(database, call.lease),
        items.command,
        settings,
        call.name,
        call.fresh,
        is_sole=call.name is None,
        needs_output=call.results is not None or destination.of_stdout() == "result",
        assume_same=call.assume_same,
        redo=call.redo,
    )
    if call.name is None and call.step is None:
        return request
    work = fingerprinting.of_command(
        items.command, items.shared_inputs, database.location, call.env
    )
    return request._replace(work=work._replace(columns=sorted(items.header) or None))


def _as_step(call: MapCall, items: Items, settings: Settings, jobs: Iterator[Job]) -> int:
    with scripts.open_script(call, "map --step") as (database, place):
        request = _request(call, database, items, settings)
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
        step, _, remark, *_ = checkpoints.start(database, wanted)
        if remark:
            say(remark)
        request = request._replace(name=step.uid, work=work, step=step)
        ending = Ending("interrupted")
        try:
            script = enclosing.of_process() if _lends_steps(call) else None
            report = _report(call, database, items, step)
            run = partial(_run, call, database, request, items, jobs, script, report)
            status = report.around(run) if report else run()
            ending = Ending("failed", f"exit:{status}") if status else Ending()
        finally:
            record_ending(
                lambda: database.write(checkpoints.finish, place, step, ending),
                f"step {quoted(step.name)} ran",
            )
        return status


def _settings(call: MapCall) -> Settings:
    return {"retries": 0} | parse_settings(call.policy, working_folder, for_queue=True)


def _start(database: Database, request: MapRequest) -> maps.Started:
    told = None
    while True:
        started = database.write(maps.start, request)
        why = started.new_input if isinstance(started, maps.Started) else started
        if why and why != told:
            say(f"every item runs again, as {(told := why)}")
        if isinstance(started, maps.Started):
            return started
        time.sleep(_BETWEEN_TRIES_SECONDS)


def _redo(call: MapCall, database: Database, request: MapRequest) -> None:
    total, redone = 0, maps.Redone(0, "")
    label = partial(keys.label_of, key_field=call.key_field) if call.key_field else os.fsdecode
    while redone.last is not None:
        redone = database.write(maps.redo, request, redone.last, label)
        total += redone.items
    say(f"--redo forgot {plural(total, 'item')}")


def _run(
    call: MapCall,
    database: Database,
    request: MapRequest,
    items: Items,
    jobs: Iterator[Job],
    script: enclosing.Script | None,
    report: "reporting.Report | None",
) -> int:
    if script or request.name is not None:
        jobs = keys.keyed(jobs, items.template)
    if request.name is not None:
        jobs = keys.examined(jobs, items.template, items.own_inputs, database.location)
    env = dict(call.env) | masking.with_names(call.mask)
    env |= enclosing.inside(request.step) if request.step else {}
    if not script:  # The items' steps are their own, and so are inside no other.
        env.pop(environment.STEP_RUN, None)
    commands = ItemCommands(database, request, items.template, env, script, is_verbose=call.verbose)
    with ExitStack() as stack:
        files = items.reports(database.location, stack, remembers=request.name is not None)
        if report and report.value_files and request.name is not None:
            commands.additions = additions.ItemAdditions(database, request, report)
            stack.callback(commands.additions.close)
        started = _start(database, request)
        worker = None
        try:
            _prepare(call, database, request, started)
            worker = MapWorker(
                *(database, request, jobs, commands, files),
                cases.ItemCases(report) if report else None,
                slots=items.slots,
                in_order=call.keep_order,
                tags=call.tag,
                fails_fast=call.fail_fast,
                resumes=started.resumes,
            )
            told = summary.Summary(worker, items.command, env) if is_told(call.policy) else None
            worker.run(told.add if told else None)
            if report:
                tally = worker.tally
                is_empty = not tally.read
                report.note_map(has_run=tally.skipped < tally.read or is_empty, is_empty=is_empty)
            verdict.say_what_has_left(
                *(database, request, worker, started),
                has_bare_rows=items.template.has_rows and not call.key_field,
                results=call.results,
            )
            notices, changes = told.write(database, request) if told else ([], [])
        finally:
            _end(database, request, worker, started)
        if notices:
            stack.callback(telling.send_own, database, notices)
        if changes:
            stack.callback(job_changes.tell_of, changes)
        if files:
            verdict.write_reports(worker, files)
        file_word = None if call.input else items.template.file_word
        status = verdict.conclude(request, worker, started.new_script, file_word)
        if not status and commands.additions and commands.additions.refusal:
            raise commands.additions.refusal
        return status


def _prepare(call: MapCall, database: Database, request: MapRequest, started: maps.Started) -> None:
    if call.name is not None:
        verb = "resuming" if started.resumes else "starting"
        say(f"{verb} the queue {request.queue} in {database.backend.name}")
    if call.redo:
        _redo(call, database, request)
    warn_about_options(database, request.queue, call.policy, has_key=False)


def _end(
    database: Database, request: MapRequest, worker: MapWorker | None, started: maps.Started
) -> None:
    with suppress(*STORE_TROUBLE):  # Its lease runs out, and any sweep then does the same.
        if worker and request.name is not None:
            conclude = partial(
                maps.conclude,
                request=request,
                listed_at=started.at if worker.has_read_all else None,
                is_done=verdict.is_complete(worker),
                has_run=worker.tally.done > 0,
            )
            database.write(conclude)
            if request.step and (fault := worker.tally.retried_fault):
                database.write(checkpoints.note_retry, request.step, fault)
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
