"""`queue`."""

from reliq_cli.arguments.declarations import (
    Call,
    OptionGroup,
    command,
    option,
    repeated,
    switch,
)
from reliq_cli.arguments.options import (
    JSON,
    NOTE,
    QUEUE,
    ListOptions,
    TxOption,
)
from reliq_cli.arguments.policies import (
    POLICY_OPTIONS,
    QUEUE_OPTIONS,
)
from reliq_cli.commands.opening import open_admin, say_if_in_transaction, warn_about_options
from reliq_cli.output import streams
from reliq_cli.output.policy_report import QUEUES, queue_row, write_policy
from reliq_cli.output.tables import write_list
from reliq_store.api.admin import SettingsChange
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import parse_positive_duration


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
    with open_admin(call, create=True) as store:
        store.configure(change)
        warn_about_options(store.database, call.queue, call.policy)


class QueueShowCall(Call):
    queue = QUEUE
    json = JSON


@command("queue show", examples=["reliq queue show mail"])
def show_queue(call: QueueShowCall) -> None:
    """Show a queue's options, their sources and its retry timetable.

    Each value comes from the queue, from the defaults, or is built in. Exit 3 if there is no such
    queue.
    """
    with open_admin(call) as store:
        report = store.queue_report(call.queue)
    write_policy(report, as_json=call.json)


@command("queue list", examples=["reliq queue list", "reliq queue list --format ids"])
def list_queues(call: ListOptions) -> None:
    """List the queues.

    A queue exists from its first message or setting. reliq status counts what is in each.
    """
    form = call.output_format()
    with open_admin(call) as store:
        reports = store.queue_reports()
    write_list(QUEUES, map(queue_row, reports), form)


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
    with open_admin(call, create=True) as store:
        is_new = not store.has_queue(call.queue)
        store.pause(call.queue, call.duration, note=call.note)
    if is_new:
        streams.say(f"there was no queue {quoted(call.queue)}; it now exists, and is paused")


class QueueResumeCall(TxOption):
    queue = QUEUE


@command("queue resume", examples=["reliq queue resume mail"])
def resume(call: QueueResumeCall) -> None:
    """End a queue's pause."""
    say_if_in_transaction(call, "queue resume")
    with open_admin(call) as store:
        store.resume(call.queue)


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
    with open_admin(call) as store:
        deleted = store.remove_queue(call.queue, force=call.force, note=call.note)
    if deleted:
        streams.say(f"deleted {plural(deleted, 'message')} with the queue {quoted(call.queue)}")


COMMANDS = (set_queue, show_queue, list_queues, pause, resume, remove)
