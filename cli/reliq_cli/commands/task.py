"""`task`."""

from reliq_cli.arguments.declarations import Call, argument, command, option
from reliq_cli.arguments.options import JSON, ListOptions, TxOption
from reliq_cli.commands.opening import open_store, say_if_in_transaction
from reliq_cli.output import streams
from reliq_cli.output.tables import write_list
from reliq_cli.output.task_report import TASKS, task_document, task_row, write_task
from reliq_store.model.text import check_name
from reliq_store.tasks import admin as task_admin
from reliq_store.tasks import task_rows
from reliq_store.tasks.versions import parse_version

_TASK = argument("ID", "The task's id.", lambda text: check_name(text, "task id"))


@command("task list", examples=["reliq task list"])
def list_tasks(call: ListOptions) -> None:
    """List one-time tasks.

    The version is the last that succeeded. The state is that of the latest run: done, failed,
    interrupted or running; pending if it waits for a worker; or new after a reset.
    """
    form = call.output_format()
    with open_store(call) as database:
        reports, now = database.read(lambda view: (task_rows.report_all(view), view.now))
    write_list(TASKS, (task_row(report, now) for report in reports), form)


class TaskShowCall(Call):
    id = _TASK
    json = JSON


@command("task show", examples=["reliq task show add-index"])
def show(call: TaskShowCall) -> None:
    """Show a task's state, version and every run.

    Exit 3 if there is no such task.
    """
    with open_store(call) as database:
        report, now = database.read(lambda view: (task_rows.report(view, call.id), view.now))
    if call.json:
        streams.write_json(task_document(report))
    else:
        write_task(report, now)


class TaskMarkCall(TxOption):
    id = _TASK
    version = option("--version", "V", "The version that is done.", parse_version, default="1")


@command("task mark", examples=["reliq task mark add-index --version 1.2"])
def mark(call: TaskMarkCall) -> None:
    """Record a task as done without running it.

    Exit 4 if it is running, or is already done at a higher version.
    """
    say_if_in_transaction(call, "task mark")
    with open_store(call, create=True) as database:
        database.write(task_admin.mark, call.id, call.version)


class TaskResetCall(TxOption):
    id = _TASK


@command("task reset", examples=["reliq task reset add-index"])
def reset(call: TaskResetCall) -> None:
    """Forget a task's success, so that it runs again.

    Its history stays. Exit 4 if it is running.
    """
    say_if_in_transaction(call, "task reset")
    with open_store(call) as database:
        database.write(task_admin.reset, call.id)


COMMANDS = (list_tasks, show, mark, reset)
