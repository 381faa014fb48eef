"""`queue` and `defaults`."""

from typing import Any

from reliq_cli.arguments.declarations import (
    Call,
    OptionGroup,
    command,
    option,
    repeated,
)
from reliq_cli.arguments.options import (
    JSON,
    QUEUE,
    ListOptions,
    TxOption,
)
from reliq_cli.arguments.policies import (
    POLICY_OPTIONS,
    QUEUE_OPTIONS,
)
from reliq_cli.commands.opening import open_store, say_if_in_transaction, warn_if_deaths_go_unheard
from reliq_cli.output import streams
from reliq_cli.output.policy_report import policy_document, queue_document, write_policy
from reliq_cli.output.tables import Column, Listing, field, write_list
from reliq_store.messages import queues
from reliq_store.messages.queues import QueueReport
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import working_folder
from reliq_store.model.text import quoted
from reliq_store.model.times import END_OF_TIME, parse_positive_duration, relative
from reliq_store.policy.settings import flag_of, parse_settings, setting_name, show_setting
from reliq_store.storage.unit_of_work import DEFAULTS, Snapshot

_UNSET = repeated("--unset", "OPTION", "Remove an option, such as timeout.", str)
_QUEUES = Listing(
    [
        field("name"),
        Column("paused", lambda row: row["_paused"]),
        Column("retries", lambda row: show_setting("retries", row["retries"])),
        field("delivery"),
        field("handler", flexible=True),
    ],
    ("name", "paused", "paused_until", "retries", "delivery", "handler"),
    "there are no queues",
)


class QueueSetCall(TxOption):
    queue = QUEUE
    unset = _UNSET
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
    _configure(call, call.queue, "queue set")


class DefaultsSetCall(TxOption):
    unset = _UNSET
    policy = OptionGroup(POLICY_OPTIONS)


@command(
    "defaults set",
    examples=["reliq defaults set --retries 10 --timeout 5m", "reliq defaults set --unset timeout"],
)
def set_defaults(call: DefaultsSetCall) -> None:
    """Change the options that every queue inherits.

    Options that are not named stay as they are. A queue's or a message's own option wins.
    """
    if not call.unset and not call.policy:
        raise InvalidInput("give an option to set, as in: reliq defaults set --retries 10")
    _configure(call, DEFAULTS, "defaults set")


def _configure(call: QueueSetCall | DefaultsSetCall, name: str, verb: str) -> None:
    for_queue = name != DEFAULTS
    settings = parse_settings(call.policy, working_folder, for_queue=for_queue)
    unset = [setting_name(option, for_queue=for_queue) for option in call.unset]
    if both := [option for option in unset if option in settings]:
        raise InvalidInput(f"{flag_of(both[0])} is both set and unset", remedy="drop one of them")
    say_if_in_transaction(call, verb)
    with open_store(call, create=True) as database:
        database.write(queues.configure, name, settings, unset)
        for queue, conflict in () if for_queue else database.read(queues.conflicts).items():
            streams.complain(f"messages in {quoted(queue)} will die until it is fixed: {conflict}")
        warn_if_deaths_go_unheard(database, call.policy.get("dead_to"))


class QueueShowCall(Call):
    queue = QUEUE
    json = JSON


@command("queue show", examples=["reliq queue show mail"])
def show_queue(call: QueueShowCall) -> None:
    """Show a queue's options, their sources and its retry timetable.

    Each value comes from the queue, from the defaults, or is built in. Exit 3 if there is no such
    queue.
    """
    _show(call, call.queue)


class DefaultsShowCall(Call):
    json = JSON


@command("defaults show", examples=["reliq defaults show"])
def show_defaults(call: DefaultsShowCall) -> None:
    """Show the defaults and their retry timetable."""
    _show(call, DEFAULTS)


def _show(call: QueueShowCall | DefaultsShowCall, name: str) -> None:
    with open_store(call) as database:
        report = database.read(queues.report, name)
    if call.json:
        streams.write_json(policy_document(report))
    else:
        write_policy(report)


@command("queue list", examples=["reliq queue list", "reliq queue list --format ids"])
def list_queues(call: ListOptions) -> None:
    """List the queues.

    A queue exists from its first message or setting. reliq status counts what is in each.
    """
    form = call.output_format()
    with open_store(call) as database:
        reports = database.read(queues.report_all)
    write_list(_QUEUES, map(_row, reports), form)


def _row(report: QueueReport) -> dict[str, Any]:
    row = queue_document(report)
    until = report.paused_until
    paused = "yes" if until == END_OF_TIME else until and f"ends {relative(until, report.now)}"
    shown = {name: row["policy"][name] for name in ("retries", "delivery", "handler")}
    return row | shown | {"_paused": paused}


class QueuePauseCall(TxOption):
    queue = QUEUE
    duration = option("--for", "DUR", "Resume by itself after this long.", parse_positive_duration)


@command("queue pause", examples=["reliq queue pause mail", "reliq queue pause mail --for 30m"])
def pause(call: QueuePauseCall) -> None:
    """Start nothing more in a queue.

    Running handlers finish, enqueue still works, and the wait spends no retries.
    """
    say_if_in_transaction(call, "queue pause")
    with open_store(call, create=True) as database:
        is_new = database.read(Snapshot.find_queue, call.queue) is None
        database.write(queues.pause, call.queue, call.duration)
    if is_new:
        streams.say(f"there was no queue {quoted(call.queue)}; it now exists, and is paused")


class QueueResumeCall(TxOption):
    queue = QUEUE


@command("queue resume", examples=["reliq queue resume mail"])
def resume(call: QueueResumeCall) -> None:
    """End a queue's pause."""
    say_if_in_transaction(call, "queue resume")
    with open_store(call) as database:
        database.write(queues.resume, call.queue)


COMMANDS = (set_queue, show_queue, list_queues, pause, resume, set_defaults, show_defaults)
