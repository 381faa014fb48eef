"""`report`."""

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.selectors import IDS, Selectors
from reliq_cli.commands.console import require_extra
from reliq_cli.commands.looking import say_if_no_queue
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import streams
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import check_filled, to_selector

with lazy.imports():
    from reliq_cli.console import handover
    from reliq_store.admin.transfer import new_file


class ReportCall(Selectors):
    ids = IDS
    output = option(
        "--output", "FILE", "Where to write it, or -. Required.", check_filled, short="-o"
    )
    body = switch("--body", "Include the start of each body, and commands' arguments.")


@command(
    "report",
    examples=[
        "reliq report -o handover.html",
        "reliq report -q mail --state dead --since 12h --body -o mail.html",
    ],
)
def report(call: ReportCall) -> None:
    """Write the console's pages as one HTML file.

    The file needs no server and no network. It lists the newest 1,000 messages that match, and
    shows 100 of them in full, failures first. It replaces FILE, whole or not at all.

    Without --body it has no bodies, and only the program of each command or handler. It never has
    the stdout of a success. It needs the extra console.
    """
    if call.output is None:
        raise InvalidInput("say where to write it", remedy="add -o FILE")
    require_extra("jinja2")
    selector = to_selector(call.ids, call.selection())
    with open_store(call) as database:
        say_if_no_queue(database, call.queue)
        page = handover.render(database, selector, command_prefix(call), with_bodies=call.body)
    if call.output == "-":
        streams.write_bytes(page)
        return
    with (
        new_file.new_file(call.output, database.location, replace=True) as draft,
        open(draft, "wb") as file,
    ):
        file.write(page)
