"""`history`."""

from reliq_cli.arguments.declarations import command, optional, switch
from reliq_cli.arguments.options import NOTE, ListOptions
from reliq_cli.commands.looking import store_time
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import job_report, streams
from reliq_store.features.history import admin, reports, runs
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name
from reliq_store.storage.unit_of_work import noted


class HistoryCall(ListOptions):
    job = optional(
        "GLOB", "Only the jobs that match. For --runs, one name.", lambda t: check_name(t, "job")
    )
    flaky = switch("--flaky", "Only jobs that have passed on a retry, with their commonest errors.")
    runs = switch("--runs", "Show that job's runs, and what changed before a failure.")
    forget = switch("--forget", "Delete the history of the jobs that match, and print their names.")
    note = NOTE


@command(
    "history",
    examples=[
        "reliq history",
        "reliq history --flaky --format markdown",
        "reliq history backup --runs",
        "reliq history --forget 'preview-*'",
    ],
)
def history(call: HistoryCall) -> None:
    """Show how each job has been doing.

    A job is a schedule, or a --label on retry, run or map. It keeps a summary of its last 500
    runs, even after their messages are gone. The median is that of its successes.

    Its last ten runs are shown oldest first: . succeeded, r passed on a retry, ? succeeded in an
    unusual time, X failed, c cancelled, s skipped, m missed. --runs and --forget exit 3 if there
    is no such job.
    """
    form = call.output_format()
    _check(call)
    if call.job and call.forget:
        _forget(call, call.job)
        return
    patterns = [call.job] if call.job else []
    with open_store(call) as database:
        now = store_time(database)
        if call.job and call.runs:
            job_report.write_runs(database.read(reports.runs_of, call.job), form)
        elif call.flaky:
            job_report.write_flaky(database.read(reports.flaky, patterns), now, form)
        else:
            job_report.write_jobs(database.read(reports.jobs, patterns), now, form)


def _check(call: HistoryCall) -> None:
    modes = {"--flaky": call.flaky, "--runs": call.runs, "--forget": call.forget}
    given = [flag for flag, is_given in modes.items() if is_given]
    if given[1:]:
        raise InvalidInput(f"{given[0]} and {given[1]} say different things", remedy="drop one")
    if call.job is None and (call.runs or call.forget):
        raise InvalidInput(f"{given[0]} needs a job", remedy="reliq history shows them all")
    if call.note and not call.forget:
        raise InvalidInput("--note is for --forget", remedy="drop it")
    if call.forget and (call.json or call.format):
        raise InvalidInput("--forget prints only names", remedy="drop --json and --format")


def _forget(call: HistoryCall, pattern: str) -> None:
    say_if_in_transaction(call, "history --forget")
    with open_store(call, writes=True) as database:
        names = database.read(admin.matching, pattern)
        for start in range(0, len(names), runs.JOBS_PER_COMMIT):
            batch = names[start : start + runs.JOBS_PER_COMMIT]
            database.write(noted(admin.forget, call.note), batch)
            streams.write_ids(batch)
