"""A crontab's jobs as schedules: adding the new ones, and bringing the others up to date."""

import json
from typing import Any, Literal

from reliq_store.features.schedules import admin, schedule_rows
from reliq_store.features.schedules.definitions import ScheduleChange
from reliq_store.features.schedules.model import ScheduleRow
from reliq_store.model.rows import this_host
from reliq_store.model.text import to_json
from reliq_store.storage.unit_of_work import Snapshot, UnitOfWork
from reliq_store.tuples import NamedTuple


class CronJob(NamedTuple):
    name: str
    options: dict[str, Any]  # of a new schedule
    has_chosen_zone: bool = False  # and not just the system's


class Imported(NamedTuple):
    name: str
    status: Literal["new", "changed", "same"]
    zone: str
    change: ScheduleChange
    earlier: str | None = None  # a schedule of the same command, whose line is no longer there


def apply(change: UnitOfWork, jobs: list[CronJob]) -> list[Imported]:
    """New schedules are paused."""
    change.sql.lock(["settings"])
    planned = plan(change, jobs)
    for job, each in zip(jobs, planned, strict=True):
        admin.configure(change, each.change, paused=True)
        query = "UPDATE reliq_schedules SET imported_variables = ? WHERE name = ?"
        change.sql.run(query, (to_json(sorted(job.options["env"])), each.name))
    return planned


def plan(view: Snapshot, jobs: list[CronJob]) -> list[Imported]:
    by_command: dict[str, list[ScheduleRow]] = {}
    for schedule in schedule_rows.select(view, "command IS NOT NULL ORDER BY name"):
        command = schedule.definition.stored_command()
        if command and command.argv[1:2] == ["-c"] and not _is_elsewhere(view, schedule):
            by_command.setdefault(command.argv[-1], []).append(schedule)
    alike = [by_command.get(job.options["command"][-1], []) for job in jobs]
    planned = [_plan(view, job, others) for job, others in zip(jobs, alike, strict=True)]
    listed = {each.name for each in planned}
    return [
        each._replace(earlier=next((o.name for o in others if o.name not in listed), None))
        if each.status == "new"
        else each
        for each, others in zip(planned, alike, strict=True)
    ]


def _plan(view: Snapshot, job: CronJob, alike: list[ScheduleRow]) -> Imported:
    name, known = job.name, _find(view, job.name)
    # Under cron each host runs its own crontab, so a job that is another's gets a name here.
    own_name = f"{job.name}@{this_host()}"
    if (own := _find(view, own_name)) or (known and _is_elsewhere(view, known)):
        name, known = own_name, own
    # The word before its digest depends on the release that imported it.
    digest = job.name.rpartition("-")[2]
    known = known or next((each for each in alike if _digest_in(each) == digest), None)
    if known is None:
        return Imported(name, "new", job.options["tz"], ScheduleChange(name, job.options))
    wanted = ScheduleChange(known.name, _news(known, job), replaces_env=True)
    before = admin.stored(view, known)
    after = wanted.applied_to(before)
    return Imported(
        known.name, "same" if after == before else "changed", after.definition.tz, wanted
    )


def _find(view: Snapshot, name: str) -> ScheduleRow | None:
    found = schedule_rows.select(view, "name = ? OR first_name = ?", (name, name))
    return min(found, key=lambda schedule: (schedule.name != name, schedule.name), default=None)


def _digest_in(schedule: ScheduleRow) -> str:
    return (schedule.first_name or schedule.name).partition("@")[0].rpartition("-")[2]


def _is_elsewhere(view: Snapshot, schedule: ScheduleRow) -> bool:
    command = schedule.definition.stored_command()
    return bool(view.sql.spans_hosts and command and command.host not in (None, this_host()))


def _news(known: ScheduleRow, job: CronJob) -> dict[str, Any]:
    """The crontab's variables, and what follows from them. All else that was set by hand stays."""
    options, command = job.options, known.definition.stored_command()
    news = {"alert_to": options["alert_to"]} if "alert_to" in options else {}
    if command is None:
        return news
    imported = set(json.loads(known.imported_variables or "[]"))
    by_hand = {name: value for name, value in command.env.items() if name not in imported}
    news["env"] = by_hand | options["env"]
    if job.has_chosen_zone or command.env.get("CRON_TZ") != news["env"].get("CRON_TZ"):
        news["tz"] = options["tz"]
    news["folder"] = (
        options["folder"] if command.folder == command.env.get("HOME") else command.folder
    )
    if command.argv[:2] == [command.env.get("SHELL"), "-c"]:
        news["command"] = [options["command"][0], *command.argv[1:]]
        news |= {"host": command.host} if command.host else {}
    return news
