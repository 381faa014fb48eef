"""`wait`."""

import time

from reliq_cli.arguments.declarations import command, option, switch
from reliq_cli.arguments.options import JSON
from reliq_cli.arguments.selectors import IDS, Selectors
from reliq_cli.commands import NOTHING_THERE
from reliq_cli.commands.looking import unmatched_queues
from reliq_cli.commands.opening import CommandListener, command_prefix, open_store
from reliq_cli.output.changes import complain_of_failures
from reliq_cli.output.progress import Progress
from reliq_cli.output.streams import complain, json_text, say, write_ids
from reliq_store.model.errors import InvalidInput, Unavailable
from reliq_store.model.selectors import Moment, Selector, to_selector
from reliq_store.model.states import DEAD
from reliq_store.model.text import plural
from reliq_store.model.times import parse_duration
from reliq_store.reports import selection
from reliq_store.reports import wait as waiting
from reliq_store.reports.wait import Tally
from reliq_store.storage.database import Database
from reliq_store.storage.outages import Deadline, outlast


class WaitCall(Selectors):
    ids = IDS
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)
    no_strict = switch("--no-strict", "Pass if nothing matches, or deaths are left out.")
    strict = switch("--strict", "Exit 1 even for the deaths that --since leaves out.")
    json = JSON


@command(
    "wait",
    examples=[
        'reliq wait "$(reliq enqueue builds main)" --timeout 10m',
        "reliq wait -q 'deploy-*' --since 1h",
    ],
)
def wait(call: WaitCall) -> int:
    """Block until messages are finished.

    Exit 0 if all are done, 1 if any is dead or cancelled, and 3 if nothing matches. It runs
    nothing: a worker must. It outlasts an outage of the store, until its own timeout.

    It waits for the messages that match when it starts, which with no ids or selector is all of
    them. That includes those that died long ago; --since leaves them out. A dead one that only
    --state or --older-than leaves out fails it too.

    --json prints ok, the number of messages, those that failed, and the ids of the unfinished.
    """
    if call.strict and call.no_strict:
        raise InvalidInput("--strict contradicts --no-strict", remedy="drop one of them")
    latest: Tally | None = None
    started, deadline = time.monotonic(), Deadline(call.timeout)
    selector = to_selector(call.ids, call.selection())

    def show(tally: Tally) -> None:
        nonlocal latest
        latest = tally
        progress.reach(tally.messages - len(tally.unfinished), tally.messages)

    database = outlast(lambda: open_store(call), deadline, CommandListener().on_outage)
    try:
        with database, Progress("finished") as progress:
            result = waiting.wait(database, selector, deadline.left(), show)
            if result.unfinished:
                raise result.timed_out(call.timeout)
            unmatched = _unmatched(call, database, result)
            left_out = _dead_left_out(call, database, selector, result, time.monotonic() - started)
    except Unavailable as error:
        if latest is None or not latest.unfinished:
            raise
        _report(call, latest, ok=False)
        raise latest.timed_out(call.timeout, command_prefix(call)) from error
    status = 1 if result.failed else 0
    if not call.no_strict and not result.failed and (unmatched or left_out):
        status = NOTHING_THERE if unmatched else 1
    _report(call, result, ok=not status)
    remark = say if call.no_strict else complain
    for text in unmatched:
        remark(text)
    if left_out:
        remark(
            f"{plural(left_out, 'dead message')} from before {'is' if left_out == 1 else 'are'} "
            f"outside the selection; see {command_prefix(call)} status"
        )
    return status


def _unmatched(call: WaitCall, database: Database, result: Tally) -> list[str]:
    remarks = unmatched_queues(database, call.queue)
    if not remarks and not result.messages and (call.has_selector() or not call.no_strict):
        return ["no message matches, so there was nothing to wait for"]
    return remarks


def _dead_left_out(
    call: WaitCall, database: Database, selector: Selector, result: Tally, waited: float
) -> int:
    """Those that were dead when it began, and that only its times or states keep out."""
    if selector.ids or not (selector.states or selector.since or selector.older_than):
        return 0
    since = None if call.strict else selector.since
    earlier = selector._replace(states=(DEAD,), since=since, older_than=Moment(ago=waited))
    dead = selection.count_by(database, earlier, "state").total()
    if reported := [message_id for message_id, _ in result.failed]:
        dead -= selection.count_by(database, earlier._replace(ids=reported), "state").total()
    return dead


def _report(call: WaitCall, result: Tally, *, ok: bool) -> None:
    if call.json:
        failures = [{"id": message_id, "state": state} for message_id, state in result.failed]
        document = {"ok": ok, "messages": result.messages, "failed": failures}
        write_ids([json_text(document | {"unfinished": result.unfinished})])
    complain_of_failures(result.failed, command_prefix(call))
