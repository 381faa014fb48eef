"""`defaults`."""

from reliq_cli.arguments.declarations import Call, OptionGroup, command, repeated
from reliq_cli.arguments.options import JSON, TxOption
from reliq_cli.arguments.policies import POLICY_OPTIONS
from reliq_cli.commands.looking import SHOW_SECRETS
from reliq_cli.commands.opening import open_store, say_if_in_transaction, warn_about_options
from reliq_cli.output.policy_report import write_policy
from reliq_store.admin.settings_change import SettingsChange
from reliq_store.model.errors import InvalidInput
from reliq_store.reports import queue_reports
from reliq_store.storage.unit_of_work import DEFAULTS


class DefaultsSetCall(TxOption):
    unset = repeated("--unset", "OPTION", "Remove an option, such as timeout.", str)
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
    change = SettingsChange(DEFAULTS, call.policy, call.unset)
    say_if_in_transaction(call, "defaults set")
    with open_store(call, create=True) as database:
        database.write(change.apply)
        warn_about_options(database, "", call.policy)


class DefaultsShowCall(Call):
    show_secrets = SHOW_SECRETS
    json = JSON


@command("defaults show", examples=["reliq defaults show"])
def show_defaults(call: DefaultsShowCall) -> None:
    """Show the defaults and their retry timetable."""
    with open_store(call) as database:
        report = database.read(queue_reports.report, DEFAULTS)
    write_policy(report if call.show_secrets else report.without_secrets(), as_json=call.json)
