"""`wait`."""

import time
from fnmatch import fnmatchcase

from reliq_cli.arguments.declarations import (
    command,
    option,
    switch,
)
from reliq_cli.arguments.options import JSON
from reliq_cli.arguments.selectors import (
    IDS,
    Selectors,
)
from reliq_cli.commands import NOTHING_THERE
from reliq_cli.commands.opening import command_prefix, open_reports_within
from reliq_cli.output.changes import close_match, complain_of_failures
from reliq_cli.output.progress import Progress
from reliq_cli.output.streams import complain, json_text, say, write_ids
from reliq_store.api.reports import Reports
from reliq_store.api.results import WaitResult
from reliq_store.model.errors import Unavailable
from reliq_store.model.selectors import Selection
from reliq_store.model.states import DEAD
from reliq_store.model.text import plural, quoted
from reliq_store.model.times import format_duration, parse_duration


class WaitCall(Selectors):
    ids = IDS
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)
    strict = switch("--strict", "Exit 3 if nothing matches, and 1 if older dead messages remain.")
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

    Exit 0 if all are done, and 1 if any is dead or cancelled. It runs nothing: a worker must.
    It outlasts an outage of the store, until its own timeout.

    It waits for the messages that match when it starts, which with no ids or selector is all of
    them. That includes those that died long ago; --since leaves them out. It says so if a
    selector matches nothing, or if it leaves out dead messages; --strict makes each a failure.

    --json prints ok, the number of messages, those that failed, and the ids of the unfinished.
    """
    latest = None
    started = time.monotonic()

    def show(result: WaitResult) -> None:
        nonlocal latest
        latest = result
        progress.reach(result.messages - len(result.unfinished), result.messages)

    store, left = open_reports_within(call, call.timeout)
    try:
        with store, Progress("finished") as progress:
            result = store.wait(
                *call.ids, all=True, timeout=left, on_progress=show, **call.selection()
            )
            unmatched = _unmatched(call, store, result)
            left_out = _dead_left_out(call, store, result, time.monotonic() - started)
    except Unavailable as error:
        if latest is None or not latest.unfinished:
            raise
        _report(call, latest, ok=False)
        raise Unavailable(
            f"gave up after {format_duration(call.timeout or 0)} with "
            f"{plural(len(latest.unfinished), 'message')} unfinished",
            remedy=f"see {command_prefix(call)} inspect {latest.unfinished[0]}",
        ) from error
    status = 0 if result.ok else 1
    if call.strict and result.ok and (unmatched or left_out):
        status = NOTHING_THERE if unmatched else 1
    _report(call, result, ok=not status)
    remark = complain if call.strict else say
    for text in unmatched:
        remark(text)
    if left_out:
        remark(
            f"{plural(left_out, 'dead message')} from before {'is' if left_out == 1 else 'are'} "
            f"outside the selection; see {command_prefix(call)} status"
        )
    return status


def _unmatched(call: WaitCall, store: Reports, result: WaitResult) -> list[str]:
    known = store.queue_names() if call.queue else []
    remarks = [
        "; ".join(filter(None, (f"no queue matches {quoted(glob)}", close_match(glob, known))))
        for glob in call.queue
        if not any(name == glob or fnmatchcase(name, glob) for name in known)
    ]
    if not remarks and not result.messages and (call.has_selector() or call.strict):
        return ["no message matches, so there was nothing to wait for"]
    return remarks


def _dead_left_out(call: WaitCall, store: Reports, result: WaitResult, waited: float) -> int:
    """Those that were dead when it began, and that only its times or states keep out."""
    if call.ids or not (call.state or call.since is not None or call.older_than is not None):
        return 0
    earlier = call.selection() | Selection(state=DEAD, since=None, older_than=waited)
    dead = store.count_by("state", earlier).total()
    reported = store.count_by("state", earlier, list(result.failed)).total() if result.failed else 0
    return dead - reported


def _report(call: WaitCall, result: WaitResult, *, ok: bool) -> None:
    reliq, failed = command_prefix(call), list(result.failed.items())
    if call.json:
        failures = [{"id": message_id, "state": state} for message_id, state in failed]
        write_ids([json_text({"ok": ok, **vars(result), "failed": failures})])
    complain_of_failures(failed, reliq)


COMMANDS = (wait,)
