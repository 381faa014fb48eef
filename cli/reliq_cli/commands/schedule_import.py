"""`schedule import`: a crontab's jobs, as paused schedules."""

import os
import pwd
import shlex
import shutil
import sys
from dataclasses import replace

from reliq_cli.arguments.declarations import Call, argument, command, option, switch
from reliq_cli.arguments.options import DRY_RUN, JSON, TxOption
from reliq_cli.commands.opening import command_prefix, open_store, say_if_in_transaction
from reliq_cli.input import crontab
from reliq_cli.input.crontab import Crontab, Job
from reliq_cli.output import reports, streams
from reliq_cli.output.safety import one_line
from reliq_cli.process.environment import CLEAN_ENV
from reliq_store.features.schedules import admin
from reliq_store.features.schedules.definitions import ScheduleChange
from reliq_store.model.host_zone import host_zone
from reliq_store.model.text import check_queue, plural, quoted
from reliq_store.storage.database import Database
from reliq_store.storage.unit_of_work import Snapshot

_CRON_UMASK = 0o022


class ImportCall(TxOption):
    file = argument("FILE", "A crontab; - for stdin.", str)
    system = switch("--system", "Each line names a user, as in /etc/crontab and /etc/cron.d.")
    alert_to = option("--alert-to", "QUEUE", "Where each schedule's alerts go.", check_queue)
    dry_run = DRY_RUN
    json = JSON


@command(
    "schedule import",
    examples=[
        "crontab -l | reliq schedule import - --alert-to ops",
        "reliq schedule import /etc/cron.d/certbot --system --dry-run",
    ],
)
def import_crontab(call: ImportCall) -> None:
    """Make a paused schedule of each job in a crontab.

    Jobs run as under cron: with its environment, in the home folder, and with --missed skip
    --overlap allow. It lists each line that it leaves, and why. Importing again leaves known jobs
    as they are. It runs nothing, and never edits a crontab.
    """
    user, home = _account()
    found = _read(call, user)
    zone = host_zone() if any(job.zone is None for job in found.jobs) else None
    changes = [_schedule_of(job, zone, home, call.alert_to) for job in found.jobs]
    are_new: list[bool] = []
    if changes:
        with open_store(call, create=not call.dry_run, silent=True) as database:
            if call.dry_run:
                added = database.read(admin.plan_import, changes)
            else:
                say_if_in_transaction(call, "schedule import")
                added = database.write(admin.add_paused, changes)
            are_new = [each.is_new for each in added]
            jobs = (replace(j, name=each.name) for j, each in zip(found.jobs, added, strict=True))
            found = replace(found, jobs=tuple(jobs))
            say_if_unheard(database, call.alert_to if any(are_new) else None)
    for job in found.jobs:
        for warning in job.warnings:
            streams.say(f"line {job.line}: {warning}")
        if not call.system and job.command.split()[:1] == ["root"]:
            streams.say(f"line {job.line}: it would run 'root'; if that is its user, give --system")
    if not all(are_new):
        streams.say(
            "jobs that are already there keep their variables and alerts; "
            f"{command_prefix(call)} schedule set NAME changes those"
        )
    if call.json:
        streams.write_json(_document(found, are_new, zone))
    else:
        _write_report(call, found, are_new)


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


def _schedule_of(job: Job, zone: str | None, home: str, alert_to: str | None) -> ScheduleChange:
    options = {
        "when": job.when,
        "tz": job.zone or zone,
        "command": [job.shell, "-c", job.command],
        "stdin": job.stdin,
        "folder": job.folder(home),
        "env": job.environment(home) | {CLEAN_ENV: "1"},
        "umask": _CRON_UMASK,
        "missed": "skip",
        "overlap": "allow",
    }
    return ScheduleChange(job.name, options | ({"alert_to": alert_to} if alert_to else {}))


def _document(found: Crontab, are_new: list[bool], zone: str | None) -> dict[str, object]:
    return {
        "schedules": [
            {
                "line": job.line,
                "name": job.name,
                "when": job.when,
                "tz": job.zone or zone,
                "command": job.command,
                "new": is_new,
                "warnings": job.warnings,
            }
            for job, is_new in zip(found.jobs, are_new, strict=True)
        ],
        "left": [vars(line) for line in found.left],
    }


def _write_report(call: ImportCall, found: Crontab, are_new: list[bool]) -> None:
    added = [job for job, is_new in zip(found.jobs, are_new, strict=True) if is_new]
    known = [job for job, is_new in zip(found.jobs, are_new, strict=True) if not is_new]
    verb = "Would add" if call.dry_run else "Added"
    left = [
        text
        for each in found.left
        for text in (
            one_line(f"  line {each.line}: {each.text}"),
            *reports.paragraph(each.why, "    ", "    "),
        )
    ]
    reports.write_report(
        _jobs(f"{verb} {plural(len(added), 'schedule')}, paused:", added) or ["Nothing to add."],
        _jobs("Already there:", known),
        [f"Left {plural(len(found.left), 'line')}:", *left] if left else [],
        _next_steps(call, added) if added and not call.dry_run else [],
    )


def _jobs(heading: str, jobs: list[Job]) -> list[str]:
    lines = [one_line(f"  line {j.line}: {j.name}  {j.when}  {j.command}") for j in jobs]
    return [heading, *lines] if jobs else []


def _next_steps(call: ImportCall, added: list[Job]) -> list[str]:
    reliq = command_prefix(call)
    # Cron has neither this PATH nor RELIQ_DB.
    explicit = Call()
    vars(explicit)["db"] = call.db or os.environ.get("RELIQ_DB")
    program = shlex.quote(os.path.abspath(shutil.which("reliq") or sys.argv[0]))
    in_cron = (program + command_prefix(explicit).removeprefix("reliq")).replace("%", r"\%")
    # Each by name, since a pattern could also resume what was paused for a reason.
    return [
        "Next steps:",
        "  1. Take the added lines, and only those, out of the crontab. Otherwise each",
        "     job will run twice.",
        "  2. Keep a worker running, as a service or with this line in the crontab:",
        f"       * * * * * {in_cron} worker --drain --single",
        "  3. Resume them:",
        *(f"       {reliq} schedule resume {shlex.quote(job.name)}" for job in added),
    ]
