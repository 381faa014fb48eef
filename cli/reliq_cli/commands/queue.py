"""`queue`."""

from reliq_cli.arguments.declarations import Call, OptionGroup, command, option, repeated, switch
from reliq_cli.arguments.options import JSON, NOTE, QUEUE, ListOptions, TxOption
from reliq_cli.arguments.policies import POLICY_OPTIONS, QUEUE_OPTIONS
from reliq_cli.commands.looking import SHOW_SECRETS, queue_names
from reliq_cli.commands.opening import open_store, say_if_in_transaction, warn_about_options
from reliq_cli.output import streams
from reliq_cli.output.changes import close_match
from reliq_cli.output.policy_report import QUEUES, queue_row, write_policy
from reliq_cli.output.tables import write_list
from reliq_store.admin import queue_removal
from reliq_store.admin.settings_change import SettingsChange
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import parse_positive_duration
from reliq_store.queue import queues
from reliq_store.reports import queue_reports
from reliq_store.storage.unit_of_work import noted


class QueueSetCall(TxOption):
    queue = QUEUE
    unset = repeated("--unset", "OPTION", "Remove an option, such as timeout.", str)
    policy = OptionGroup([*QUEUE_OPTIONS, *POLICY_OPTIONS])


@command(
    "queue set",
    examples=[
        "reliq queue set mail --handler ./send.sh --retries 8",
        "reliq queue set hooks --handler https://example.com/hook --rate 10/s --breaker 5",
        "reliq queue set mail --unset retries",
    ],
)
def set_queue(call: QueueSetCall) -> None:
    """Create a queue, or change its options.

    Options that are not named stay as they are, and a repeatable one replaces the stored list. A
    change applies from each message's next attempt. A message's own options win over its queue's,
    and those over the defaults.

    A handler runs in the folder where it was set.
    """
    change = SettingsChange(call.queue, call.policy, call.unset)
    say_if_in_transaction(call, "queue set")
    with open_store(call, create=True) as database:
        database.write(change.apply)
        warn_about_options(database, call.queue, call.policy)


class QueueShowCall(Call):
    queue = QUEUE
    show_secrets = SHOW_SECRETS
    json = JSON


@command("queue show", examples=["reliq queue show mail"])
def show_queue(call: QueueShowCall) -> None:
    """Show a queue's options, their sources and its retry timetable.

    Each value comes from the queue, from the defaults, or is built in. Exit 3 if there is no such
    queue.
    """
    with open_store(call) as database:
        report = database.read(queue_reports.report, call.queue)
    write_policy(report if call.show_secrets else report.without_secrets(), as_json=call.json)


class QueueListCall(ListOptions):
    show_secrets = SHOW_SECRETS


@command("queue list", examples=["reliq queue list", "reliq queue list --format ids"])
def list_queues(call: QueueListCall) -> None:
    """List the queues.

    A queue exists from its first message or setting. reliq status counts what is in each.
    """
    form = call.output_format()
    with open_store(call) as database:
        reports = database.read(queue_reports.report_all)
    shown = reports if call.show_secrets else [each.without_secrets() for each in reports]
    write_list(QUEUES, map(queue_row, shown), form)


class QueuePauseCall(TxOption):
    queue = QUEUE
    duration = option("--for", "DUR", "Resume by itself after this long.", parse_positive_duration)
    note = NOTE


@command("queue pause", examples=["reliq queue pause mail", "reliq queue pause mail --for 30m"])
def pause(call: QueuePauseCall) -> None:
    """Start nothing more in a queue.

    Running handlers finish, enqueue still works, and the wait spends no retries.
    """
    say_if_in_transaction(call, "queue pause")
    with open_store(call, create=True) as database:
        known = queue_names(database)
        database.write(noted(queues.pause, call.note), call.queue, call.duration)
    if call.queue not in known:
        made = f"there was no queue {quoted(call.queue)}; it now exists, and is paused"
        streams.complain("; ".join(filter(None, (made, close_match(call.queue, known)))))


class QueueResumeCall(TxOption):
    queue = QUEUE
    note = NOTE


@command("queue resume", examples=["reliq queue resume mail"])
def resume(call: QueueResumeCall) -> None:
    """End a queue's pause."""
    say_if_in_transaction(call, "queue resume")
    with open_store(call, writes=True) as database:
        database.write(noted(queues.resume, call.note), call.queue)


class QueueRemoveCall(TxOption):
    queue = QUEUE
    force = switch("--force", "Also delete its messages, and stop those that are running.")
    note = NOTE


@command("queue rm", examples=["reliq queue rm mial", "reliq queue rm parked --force"])
def remove(call: QueueRemoveCall) -> None:
    """Delete a queue and its settings.

    Exit 3 if there is no such queue, and 4 if it has messages, even finished ones, without
    --force. A queue that a running retry or map, an open transaction or a schedule is using
    always exits 4.
    """
    say_if_in_transaction(call, "queue rm")
    with open_store(call, writes=True) as database:
        deleted = queue_removal.remove_queue(database, call.queue, force=call.force, note=call.note)
    if deleted:
        streams.say(f"deleted {plural(deleted, 'message')} with the queue {quoted(call.queue)}")
