"""`wait`."""

from reliq_cli.arguments.declarations import (
    command,
    option,
)
from reliq_cli.arguments.options import JSON
from reliq_cli.arguments.selectors import (
    IDS,
    Selectors,
)
from reliq_cli.commands.opening import command_prefix, open_admin_within
from reliq_cli.output.progress import Progress
from reliq_cli.output.streams import complain, json_text, write_ids
from reliq_store.api.results import WaitResult
from reliq_store.model.errors import Unavailable
from reliq_store.model.states import FINISHED
from reliq_store.model.text import plural
from reliq_store.model.times import format_duration, parse_duration

_NAMED_FAILURES = 10


class WaitCall(Selectors):
    ids = IDS
    timeout = option("--timeout", "DUR", "Give up after this long, and exit 75.", parse_duration)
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
    them. That includes those that died long ago; --since leaves them out.

    --json prints ok, the number of messages, those that failed, and the ids of the unfinished.
    """
    latest = None

    def show(result: WaitResult) -> None:
        nonlocal latest
        latest = result
        progress.reach(result.messages - len(result.unfinished), result.messages)

    store, left = open_admin_within(call, call.timeout)
    try:
        with store, Progress("finished") as progress:
            result = store.wait(*call.ids, timeout=left, on_progress=show, **call.selection())
    except Unavailable as error:
        if latest is None:
            raise
        _report(call, latest)
        raise Unavailable(
            f"gave up after {format_duration(call.timeout or 0)} with "
            f"{plural(len(latest.unfinished), 'message')} unfinished",
            remedy=f"see {command_prefix(call)} inspect {latest.unfinished[0]}",
        ) from error
    _report(call, result)
    return 0 if result.ok else 1


def _report(call: WaitCall, result: WaitResult) -> None:
    reliq, failed = command_prefix(call), list(result.failed.items())
    if call.json:
        failures = [{"id": message_id, "state": state} for message_id, state in failed]
        write_ids([json_text({"ok": result.ok, **vars(result), "failed": failures})])
    for message_id, state in failed[:_NAMED_FAILURES]:
        where = f"; see {reliq} inspect {message_id}" if state in FINISHED else ""
        complain(f"message {message_id} is {state}{where}")
    if len(failed) > _NAMED_FAILURES:
        complain(f"{len(failed) - _NAMED_FAILURES:,} more did not succeed; see {reliq} list")


COMMANDS = (wait,)
