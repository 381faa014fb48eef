"""`schedule import`: a crontab's jobs, as paused schedules."""

import os
import pwd
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reliq_cli.arguments.declarations import argument, command, option, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, TxOption
from reliq_cli.commands.opening import command_prefix, open_store, say_if_in_transaction
from reliq_cli.input import cron_variables, crontab
from reliq_cli.input.crontab import Crontab, Job, LeftLine
from reliq_cli.output import reports, streams
from reliq_cli.output.safety import one_line
from reliq_cli.process.environment import CLEAN_ENV
from reliq_store.features.schedules import importing
from reliq_store.features.schedules.definitions import ScheduleChange
from reliq_store.features.schedules.importing import CronJob, Imported
from reliq_store.model.errors import InvalidInput
from reliq_store.model.host_zone import system_zone
from reliq_store.model.text import check_queue, plural, quoted
from reliq_store.policy.cron import check_zone
from reliq_store.policy.hiding import Hiding
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

_CRON_UMASK = 0o022

_Results = list[tuple[Job, Imported]]


class ImportCall(TxOption):
    file = argument("FILE", "A crontab; - for stdin.", str)
    system = switch("--system", "Each line names a user, as in /etc/crontab and /etc/cron.d.")
    tz = option("--tz", "ZONE", "The zone of its times. Default: the system's.", check_zone)
    alert_to = option("--alert-to", "QUEUE", "Where each schedule's alerts go.", check_queue)
    dry_run = DRY_RUN
    json = JSON


@command(
    "schedule import",
    examples=[
        "crontab -l | reliq schedule import -",
        "reliq schedule import /etc/cron.d/certbot --system --dry-run",
    ],
)
def import_crontab(call: ImportCall) -> None:
    """Make a paused schedule of each job in a crontab.

    Jobs run as under cron: with its environment, in the home folder, and with --missed skip
    --overlap allow. It lists each line that it leaves, and why. Importing again applies changed
    variables to the jobs that it knows. It runs nothing, and never edits a crontab.
    """
    user, home = _account()
    found = _read(call, user)
    zone, host = _zone(call, found), cron_variables.of_host()
    jobs = [_cron_job(call, job, zone, home, host) for job in found.jobs]
    imported: list[Imported] = []
    if jobs:
        with open_store(call, create=not call.dry_run, silent=True) as database:
            if call.dry_run:
                imported = database.read(importing.plan, jobs)
            else:
                say_if_in_transaction(call, "schedule import")
                imported = database.write(importing.apply, jobs)
            say_if_unheard(database, call.alert_to)
    results = [
        (replace(job, warnings=(*job.warnings, *_warnings(call, job, each, zone))), each)
        for job, each in zip(found.jobs, imported, strict=True)
    ]
    warned: dict[str, list[str]] = {}
    for job, _ in results:
        for warning in job.warnings:
            warned.setdefault(warning, []).append(str(job.line))
    for warning, lines in warned.items():
        streams.say(f"{'lines' if lines[1:] else 'line'} {', '.join(lines)}: {warning}")
    if call.json:
        streams.write_json(_document(results, found.left))
    else:
        _write_report(call, results, found.left)
    if not jobs and any(line.reason == "invalid" for line in found.left):
        raise InvalidInput("no line is a job that cron would run", remedy="is it a crontab?")


def say_if_unheard(database: Database, queue: str | None) -> None:
    if queue and not database.read(Snapshot.queue_policy, queue).handler:
        streams.say(
            f"the queue {quoted(queue)} has no handler, so nobody will hear of an alert; "
            "give it one with reliq queue set, or receive from it"
        )


def _account() -> tuple[str, str]:
    try:
        entry = pwd.getpwuid(os.getuid())
    except KeyError:  # A container may run as a user that it has no name for.
        return str(os.getuid()), os.environ.get("HOME", "/")
    return entry.pw_name, entry.pw_dir


def _read(call: ImportCall, user: str) -> Crontab:
    content = streams.read_input(call.file, crontab.MOST_BYTES)
    return crontab.read_crontab(content, user, system=call.system)


def _zone(call: ImportCall, found: Crontab) -> str | None:
    """None if the system's has no name, and no job needs it."""
    try:
        return call.tz or system_zone()
    except InvalidInput:
        if all(job.zone for job in found.jobs):
            return None
        raise


def _cron_job(
    call: ImportCall, job: Job, zone: str | None, home: str, host: dict[str, str]
) -> CronJob:
    options = {
        "when": job.when,
        "tz": job.zone or zone,
        "command": [job.shell, "-c", job.command],
        "stdin": job.stdin,
        "folder": job.folder(home),
        "env": job.environment(home, host) | {CLEAN_ENV: "1"},
        "umask": _CRON_UMASK,
        "missed": "skip",
        "overlap": "allow",
    }
    options |= {"alert_to": call.alert_to} if call.alert_to else {}
    ScheduleChange(job.name, options)  # Bad input must not create a store.
    return CronJob(job.name, options, has_chosen_zone=bool(job.zone or call.tz))


def _warnings(call: ImportCall, job: Job, imported: Imported, zone: str | None) -> Iterator[str]:
    if imported.earlier:
        yield (
            f"the schedule {quoted(imported.earlier)} has the same command; if this line replaces "
            "that one, remove it with reliq schedule rm, or both will run"
        )
    if job.zone and job.zone.removeprefix("Etc/") != (zone or "").removeprefix("Etc/"):
        yield (
            f"CRON_TZ moves it from {zone or 'the zone of the system'} to {job.zone}; Debian's "
            "cron ignores CRON_TZ, so to keep its times, remove that line and import again"
        )
    if not call.system and job.command.split()[:1] == ["root"]:
        yield "it would run 'root'; if that is its user, give --system"


def _document(results: _Results, left: Sequence[LeftLine]) -> dict[str, object]:
    return {
        "schedules": [
            {
                "line": job.line,
                "name": imported.name,
                "when": job.when,
                "tz": imported.zone,
                "command": job.command,
                "new": imported.status == "new",
                "changed": imported.status == "changed",
                "warnings": job.warnings,
            }
            for job, imported in results
        ],
        "left": [vars(line) for line in left],
    }


def _write_report(call: ImportCall, results: _Results, left: Sequence[LeftLine]) -> None:
    added, changed, same = (
        [(job, imported) for job, imported in results if imported.status == status]
        for status in ("new", "changed", "same")
    )
    add, update = ("Would add", "Would update") if call.dry_run else ("Added", "Updated")
    reasons = [
        text
        for each in left
        for text in (
            one_line(f"  line {each.line}: {Hiding().line(each.text)}"),
            *reports.paragraph(each.why, "    ", "    "),
        )
    ]
    reports.write_report(
        _jobs(f"{add} {plural(len(added), 'schedule')}, paused", added) or ["Nothing to add."],
        _jobs(f"{update} {plural(len(changed), 'schedule')}", changed),
        _jobs("Already there", same),
        [f"Left {plural(len(left), 'line')}:", *reasons] if left else [],
        _next_steps(call, [each.name for _, each in added]) if added and not call.dry_run else [],
    )


def _jobs(heading: str, results: _Results) -> list[str]:
    if not results:
        return []
    ((usual, _),) = Counter(imported.zone for _, imported in results).most_common(1)
    lines, hiding = [f"{heading}, with times in {usual}:"], Hiding()
    for job, imported in results:
        when = job.when if imported.zone == usual else f"{job.when} in {imported.zone}"
        lines.append(
            one_line(f"  line {job.line}: {imported.name}  {when}  {hiding.line(job.command)}")
        )
    return lines


def _next_steps(call: ImportCall, names: list[str]) -> list[str]:
    reliq = command_prefix(call)
    # Each by name, since a pattern could also resume what was paused for a reason.
    return [
        "Next steps:",
        "  1. Take the added lines, and only those, out of the crontab. Otherwise each",
        "     job will run twice.",
        f"  2. Keep a worker running: {reliq} service install",
        "  3. Resume them:",
        *(f"       {reliq} schedule resume {shlex.quote(name)}" for name in names),
    ]
