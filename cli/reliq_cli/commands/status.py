"""`status`: the store at a glance, for people, monitors and Prometheus."""

import sys
import time
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from reliq_cli.arguments.declarations import Call, command, option, repeated, switch
from reliq_cli.arguments.options import JSON, chosen_format
from reliq_cli.commands.looking import await_store, outlast
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.output import schedule_status, spans, streams
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.selectors import check_filled
from reliq_store.model.text import parse_integer, plural, quoted
from reliq_store.model.times import (
    format_duration,
    parse_duration,
    parse_positive_duration,
    roughly,
)
from reliq_store.reports.activity import Activity
from reliq_store.reports.status import count_unowned_dead, look
from reliq_store.reports.status_records import Status
from reliq_store.storage.database import Database

with lazy.imports():
    from reliq_cli.input import keys
    from reliq_cli.output import status_data, status_screen, status_watch


class StatusCall(Call):
    queue = repeated("--queue", "GLOB", "Only queues that match.", check_filled, short="-q")
    json = JSON
    format = option(
        "--format", "FORMAT", "How to print it.", str, choices=("table", "json", "prometheus")
    )
    watch = switch("--watch", "Keep it up to date, with throughput and running messages. q quits.")
    interval = option("--interval", "DUR", "Between updates. Default: 1s.", parse_positive_duration)
    check = switch(
        "--check", "Exit 1 for dead messages, a failing or late schedule, or a missing store or -q."
    )
    max_dead = option("--max-dead", "N", "Check, and allow this many dead messages.", parse_integer)
    max_age = option(
        "--max-age", "DUR", "Check, and fail if work is overdue for longer.", parse_duration
    )


@command(
    "status",
    examples=(
        "reliq status",
        "reliq status --watch -q 'mail*'",
        "reliq status --check --max-age 15m",
        "reliq status --format prometheus > reliq.prom",
    ),
)
def status(call: StatusCall) -> int:
    """Show each queue's counts, what has broken, and what to do about it.

    OVERDUE is how long the oldest due message or timer has waited. This only reads: it applies no
    timer, so a message whose lease has run out still counts as running.

    A check leaves out the dead messages of schedules, retry and map.
    """
    form = chosen_format(call.json, call.format)
    is_check = call.check or call.max_dead is not None or call.max_age is not None
    if call.watch:
        if is_check:
            raise InvalidInput(
                "--watch never ends, so it can't give a check's result", remedy="drop one"
            )
        with await_store(call) as database:
            _watch(call, database, form)
        return 0
    if call.interval is not None:
        streams.say("--interval is ignored without --watch")
    with open_store(call) as database:
        seen = database.read(look, call.queue)
        alarms = list(_alarms(call, database, seen)) if is_check else []
    try:
        _write(call, seen, form)
    except BrokenPipeError:  # `| head` must not turn an alarm into exit 0.
        streams.abandon_stdout()
    for alarm in alarms:
        streams.complain(alarm)
    return int(bool(alarms))


def _alarms(call: StatusCall, database: Database, seen: Status) -> Iterator[str]:
    if not seen.exists:
        yield "the check failed, as there is no store; check --db and RELIQ_DB"
    for pattern in call.queue:
        if not any(q.name == pattern or fnmatchcase(q.name, pattern) for q in seen.queues):
            yield f"the check failed, as no queue matches {quoted(pattern)}; check -q"
    yield from schedule_status.alarms(seen, command_prefix(call))
    dead = database.read(count_unowned_dead, [queue.name for queue in seen.queues if queue.dead])
    if dead > (call.max_dead or 0):
        over = "" if call.max_dead is None else f", over --max-dead {call.max_dead}"
        yield f"{plural(dead, 'dead message')}{over}; replay or cancel"
    for queue in seen.queues:
        if call.max_age is not None and (age := queue.overdue or 0) > call.max_age:
            yield (
                f"queue {quoted(queue.name)} has had work due for {roughly(age)}, "
                f"over --max-age {format_duration(call.max_age)}; see {command_prefix(call)} doctor"
            )


def _write(call: StatusCall, seen: Status, form: str) -> None:
    if form == "json":
        streams.write_json(status_data.document(seen))
    elif form == "prometheus":
        streams.write_lines(status_data.metrics(seen))
    else:
        spans.write(status_screen.screen(seen, command_prefix(call), call.queue, spans.width()))


def _watch(call: StatusCall, database: Database, form: str) -> None:
    interval = call.interval or 1.0

    def readings(pause: Callable[[float], bool]) -> Iterator[Status]:
        while True:
            yield outlast(database, lambda: database.read(look, call.queue))
            if not pause(interval - time.time() % interval):
                return

    if form == "table" and sys.stdout.isatty():
        activity = Activity(interval, status_watch.SPANS)

        def frame(seen: Status) -> status_watch.Frame:
            names = [queue.name for queue in seen.queues]
            return seen, outlast(database, lambda: database.read(activity.read, names))

        with keys.until_quit() as pause:
            status_watch.show(map(frame, readings(pause)), interval)
        return
    for seen in readings(keys.sleep):
        _write(call, seen, form)
        if form != "json":
            streams.write_lines([""])
