"""`schedule`."""

import os
from collections.abc import Sequence
from typing import get_args

from reliq_cli.arguments.declarations import (
    Call,
    OptionGroup,
    argument,
    command,
    many,
    option,
    optional,
    repeated,
    switch,
)
from reliq_cli.arguments.options import JSON, NOTE, ListOptions, TxOption
from reliq_cli.arguments.policies import LOCK_OPTIONS, policy_options_with, setting_options
from reliq_cli.commands.looking import SHOW_SECRETS, store_time
from reliq_cli.commands.opening import (
    command_prefix,
    open_store,
    say_if_in_transaction,
    warn_about_options,
)
from reliq_cli.commands.schedule_import import import_crontab, say_if_unheard
from reliq_cli.commands.storing import CommandOptions, stored_command
from reliq_cli.foreground.stdin import read_first
from reliq_cli.output import schedule_report, spans, streams
from reliq_cli.output.documents import record_document
from reliq_cli.output.tables import write_list
from reliq_cli.process.environment import current_umask
from reliq_store.features.schedules import admin, reports
from reliq_store.features.schedules.definitions import (
    QUEUE_OPTIONS,
    ScheduleChange,
    check_schedule_name,
)
from reliq_store.features.schedules.model import Missed, Overlap
from reliq_store.features.workers import workers
from reliq_store.model.programs import why_command_fails
from reliq_store.model.rows import MASKED_NAMES
from reliq_store.model.text import check_name, check_queue, parse_integer, plural
from reliq_store.model.times import parse_positive_duration
from reliq_store.reports import schedules
from reliq_store.storage.unit_of_work import noted

NAME = argument("NAME", "The schedule's name.", check_schedule_name)
GLOB = argument("GLOB", "A schedule's name, or a pattern for several.", check_name)

_RULES = OptionGroup(
    [
        option("--tz", "ZONE", "The time zone. Default: this host's.", str),
        option(
            "--overlap",
            "RULE",
            "If a run is unfinished at the next tick. Built in: skip.",
            str,
            choices=get_args(Overlap),
        ),
        option(
            "--missed",
            "RULE",
            "Which ticks to run after downtime. Built in: latest.",
            str,
            choices=get_args(Missed),
        ),
        option("--spread", "DUR", "Delay each tick by a share of this, fixed by the name.", str),
        option(
            "--late-after", "DUR", "How long a tick may wait, or a run overrun. Built in: 10m.", str
        ),
        option("--alert-to", "QUEUE", "Post an alert there when trouble starts and ends.", str),
        option("--ping", "URL", "GET this after each success.", str),
        option("--ping-start", "URL", "GET this when a run starts.", str),
        option("--ping-fail", "URL", "GET this when a run dies.", str),
        option(
            "--queue", "QUEUE", "Send --body there, in place of a command.", check_queue, short="-q"
        ),
        option("--body", "TEXT", "What each tick sends.", os.fsencode),
    ]
)


class ScheduleSetCall(TxOption, CommandOptions):
    name = NAME
    when = optional("WHEN", "Five cron fields, an alias such as @daily, or 'every DUR'.", str)
    argv = many("CMD", "The command and its arguments.", str, after_dashes=True)
    rules = _RULES
    stdin = switch("--stdin", "Read stdin, and give it to every run.")
    unset = repeated("--unset", "OPTION", "Remove an option, such as timeout or alert-to.", str)
    json = JSON
    policy = OptionGroup(
        [
            *policy_options_with(retries="0 for a command"),
            *LOCK_OPTIONS,
            *setting_options(QUEUE_OPTIONS, "Queue options"),
        ]
    )

    @staticmethod
    def misuse(words: Sequence[str]) -> str | None:
        return "if these words are part of WHEN, put all of it in quotes"


@command(
    "schedule set",
    examples=[
        "reliq schedule set backup '0 2 * * *' --notify env:OPS_URL -- ./backup.sh",
        "reliq schedule set sync 'every 5m' --timeout 4m -- ./sync.sh",
        "reliq schedule set report '0 9 * * mon-fri' --tz Europe/Paris -q reports --body daily",
        "reliq schedule set sync --unset timeout",
    ],
)
def set_schedule(call: ScheduleSetCall) -> None:
    """Run a command, or send a message, at set times.

    Any worker fires the ticks that are due, and each becomes one message. A command runs in this
    folder, with --retries 0 unless that is given.

    A later call changes only what it names. Creating or changing a schedule never fires the past.
    """
    options = call.rules | call.policy | _command_options(call)
    options |= {} if call.when is None else {"when": call.when}
    change = ScheduleChange(call.name, options, call.unset)
    say_if_in_transaction(call, "schedule set")
    with open_store(call, writes=True, silent=True) as database:
        if (
            not database.backend.exists
        ):  # Trying it on the stand-in keeps a mistake from creating a store.
            database.dry_run(lambda work: admin.configure(work, change))
    with open_store(call, create=True) as database:
        database.write(admin.configure, change)
        report = database.read(reports.report, call.name, None, 3)
        shown = schedule_report.without_secrets(report)
        if call.json:
            streams.write_json(schedule_report.document(shown))
        else:
            schedule_report.write_plan(shown)
        warn_about_options(database, report.summary.schedule.queue, call.policy, has_key=False)
        definition = report.summary.schedule.definition
        given = definition.stored_command() if call.argv else None  # An older one may be elsewhere.
        if given and (why := why_command_fails(given)):
            streams.say(f"as things stand, its command can't start here: {why}")
        say_if_unheard(database, definition.alert_to)
        if not database.read(workers.alive):
            reliq = command_prefix(call)
            streams.say(f"only a worker fires it; {reliq} service install keeps one running")


def _command_options(call: ScheduleSetCall) -> dict[str, object]:
    captured = stored_command(call, call.argv or ["the stored one"])
    named = {name for name, _ in call.env} | ({MASKED_NAMES} if call.mask else set())
    options = {
        "command": call.argv,
        "env": {
            name: value for name, value in captured.env.items() if call.keep_env or name in named
        },
        "env_file": captured.env_file,
        "any_host": call.any_host,
    }
    given: dict[str, object] = {name: value for name, value in options.items() if value}
    given |= {"umask": current_umask()} if call.argv else {}
    return given | ({"stdin": read_first()} if call.stdin else {})


class ScheduleListCall(ListOptions):
    patterns = many("GLOB", "Only schedules that match.", str)


@command("schedule list", examples=["reliq schedule list", "reliq schedule list 'db-*' --json"])
def list_schedules(call: ScheduleListCall) -> None:
    """Show which schedules are healthy.

    A ! marks one that is failing or late. RUNS shows the last outcomes, oldest first: . succeeded,
    X failed, c cancelled, s skipped for an overlap, and m missed.
    """
    form = call.output_format()
    with open_store(call) as database:
        found = database.read(schedules.matching, call.patterns)
        now = store_time(database)
    if form != "table":
        write_list(schedule_report.SCHEDULES, map(record_document, found), form)
    elif found:
        spans.write(schedule_report.table(found, now, spans.width()))
        if os.isatty(1) and any(schedule.recent for schedule in found):
            spans.write([[], [(schedule_report.LEGEND, "dim")]])
    else:
        streams.say("no schedule matches" if call.patterns else schedule_report.SCHEDULES.empty)


class ScheduleShowCall(Call):
    name = NAME
    start = option("--from", "TIME", "Give the next times after this one.", str)
    count = option(
        "--next", "N", "How many of them.", lambda text: parse_integer(text, 0, 10_000), default="5"
    )
    show_secrets = SHOW_SECRETS
    json = JSON


@command(
    "schedule show",
    examples=[
        "reliq schedule show backup",
        "reliq schedule show backup --from 2030-03-30 --next 3",
    ],
)
def show_schedule(call: ScheduleShowCall) -> None:
    """Show a schedule's rule, next times and recent runs.

    A TIME without an offset is in the schedule's zone.
    """
    with open_store(call) as database:
        report = database.read(reports.report, call.name, call.start, call.count)
    if not call.show_secrets:
        report = schedule_report.without_secrets(report)
    if call.json:
        streams.write_json(schedule_report.document(report))
    else:
        schedule_report.write_whole(report)


class ScheduleRunCall(TxOption):
    name = NAME
    at = option("--at", "TIME", "A past tick, in the schedule's zone unless it has an offset.", str)
    force = switch("--force", "Run that tick even if it has succeeded.")
    note = NOTE
    json = JSON


@command(
    "schedule run",
    examples=["reliq schedule run backup", "reliq schedule run backup --at 2025-01-31T02:00"],
)
def run_schedule(call: ScheduleRunCall) -> None:
    """Enqueue one run now, even while paused, and print its id.

    A worker runs it, after any unfinished run unless --overlap is allow. Exit 4 if the tick of
    --at has succeeded, or has an unfinished run, or a dead one, which reliq replay runs again.
    """
    say_if_in_transaction(call, "schedule run")
    with open_store(call, writes=True) as database:
        message_id = database.write(noted(admin.run_now, call.note), call.name, call.at, call.force)
    streams.write_stored_ids([streams.json_text({"id": message_id} if call.json else message_id)])


class SchedulesCall(TxOption):
    pattern = GLOB


class SchedulePauseCall(SchedulesCall):
    duration = option("--for", "DUR", "Resume by itself after this long.", parse_positive_duration)
    note = NOTE


@command(
    "schedule pause",
    examples=["reliq schedule pause backup", "reliq schedule pause 'db-*' --for 2h --note upgrade"],
)
def pause(call: SchedulePauseCall) -> None:
    """Fire no more ticks.

    Runs that are already enqueued or running are left to finish.
    """
    say_if_in_transaction(call, "schedule pause")
    with open_store(call, writes=True) as database:
        _tell("paused", database.write(noted(admin.pause, call.note), call.pattern, call.duration))


class ScheduleResumeCall(SchedulesCall):
    note = NOTE


@command("schedule resume", examples=["reliq schedule resume backup", "reliq schedule resume '*'"])
def resume(call: ScheduleResumeCall) -> None:
    """Fire ticks again, from now on."""
    say_if_in_transaction(call, "schedule resume")
    with open_store(call, writes=True) as database:
        _tell("resumed", database.write(noted(admin.resume, call.note), call.pattern))


class ScheduleRenameCall(TxOption):
    old = argument("OLD", "The schedule's name.", check_schedule_name)
    new = argument("NEW", "Its new name.", check_schedule_name)


@command("schedule rename", examples=["reliq schedule rename backup-8eacbbea backup"])
def rename(call: ScheduleRenameCall) -> None:
    """Give a schedule another name, and keep its history.

    A later import still knows its job. Exit 4 while a run is unfinished, or if NEW exists.
    """
    say_if_in_transaction(call, "schedule rename")
    with open_store(call) as database:
        database.write(admin.rename, call.old, call.new)
    streams.say(f"renamed the schedule {call.old} to {call.new}")


@command("schedule rm", examples=["reliq schedule rm backup"])
def remove(call: SchedulesCall) -> None:
    """Delete schedules, and cancel their runs that wait.

    A running command is left to finish. Finished runs stay until they are pruned.
    """
    say_if_in_transaction(call, "schedule rm")
    with open_store(call, writes=True) as database:
        _tell("removed", database.write(admin.remove, call.pattern))


def _tell(verb: str, names: list[str]) -> None:
    listed = f": {', '.join(names)}" if 0 < len(names) <= 10 else ""
    streams.say(f"{verb} {plural(len(names), 'schedule')}{listed}")


COMMANDS = (
    set_schedule,
    list_schedules,
    show_schedule,
    run_schedule,
    pause,
    resume,
    rename,
    remove,
    import_crontab,
)
