"""`task`."""

from reliq_cli.arguments.declarations import Call, argument, command, optional, repeated
from reliq_cli.arguments.options import JSON, NOTE, ListOptions, TxOption
from reliq_cli.arguments.versions import VersionOptions
from reliq_cli.commands.looking import store_time
from reliq_cli.commands.opening import command_prefix, open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.tables import write_list
from reliq_cli.output.task_report import TASKS, task_document, task_row, write_task
from reliq_store.features.tasks import admin, reports
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import check_name
from reliq_store.storage.unit_of_work import noted


def _parse_id(text: str) -> str:
    return check_name(text, "task id")


_TASK = argument("ID", "The task's id.", _parse_id)


@command("task list", examples=["reliq task list"])
def list_tasks(call: ListOptions) -> None:
    """List one-time tasks.

    The version is the last that succeeded. The state is that of the latest run: done, failed,
    interrupted or running; pending if it waits for a worker; or new after a reset.
    """
    form = call.output_format()
    with open_store(call) as database:
        found, now = database.read(reports.report_all), store_time(database)
    write_list(TASKS, (task_row(report, now) for report in found), form)


class TaskShowCall(Call):
    id = _TASK
    json = JSON


@command("task show", examples=["reliq task show add-index"])
def show(call: TaskShowCall) -> None:
    """Show a task's state, version and every run.

    Exit 3 if there is no such task.
    """
    with open_store(call) as database:
        report, now = database.read(reports.report, call.id), store_time(database)
    if call.json:
        streams.write_json(task_document(report))
    else:
        write_task(report, now, command_prefix(call))


class TaskMarkCall(TxOption, VersionOptions):
    id = _TASK
    note = NOTE


@command("task mark", examples=["reliq task mark add-index --version 1.2"])
def mark(call: TaskMarkCall) -> None:
    """Record a task as done without running it.

    Exit 4 if it is running, or is already done at a higher version.
    """
    version = call.wanted()
    say_if_in_transaction(call, "task mark")
    with open_store(call, create=True) as database:
        database.write(noted(admin.mark, call.note), call.id, version)


class TaskResetCall(TxOption):
    id = optional("ID", "The task's id.", _parse_id)
    match = repeated("--match", "GLOB", "In place of ID: every task that matches.", str)
    note = NOTE


@command(
    "task reset", examples=["reliq task reset add-index", "reliq task reset --match 'staging/*'"]
)
def reset(call: TaskResetCall) -> None:
    """Forget a task's success, so that it runs again.

    Its history stays. Exit 4 if it is running. --match prints the ids that it resets, and resets
    none if one is running.
    """
    if (call.id is None) == (not call.match):
        raise InvalidInput("give either a task's id or --match, as in: reliq task reset add-index")
    say_if_in_transaction(call, "task reset")
    with open_store(call, writes=True) as database:
        if call.id is not None:
            database.write(noted(admin.reset, call.note), call.id)
        elif ids := database.write(noted(admin.reset_matching, call.note), call.match):
            streams.write_ids(ids)
        else:
            streams.say("no task that matches has a success to forget")
