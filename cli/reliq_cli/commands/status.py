"""`status`: the store at a glance, for people, monitors and Prometheus."""

import sys
import time
from collections.abc import Iterator

from reliq_cli.arguments.declarations import (
    Call,
    command,
    option,
    repeated,
    switch,
)
from reliq_cli.arguments.options import (
    JSON,
    chosen_format,
)
from reliq_cli.commands.opening import command_prefix, open_store
from reliq_cli.commands.watching import await_store
from reliq_cli.output import spans, status_data, streams
from reliq_store.model.errors import InvalidInput
from reliq_store.model.states import DEAD
from reliq_store.model.text import parse_integer, plural, quoted
from reliq_store.model.times import (
    format_duration,
    parse_duration,
    parse_positive_duration,
    roughly,
)
from reliq_store.policy.retry import matches
from reliq_store.queries.activity import Activity
from reliq_store.queries.status import Status, look
from reliq_store.storage.database import Database


class StatusCall(Call):
    queue = repeated("--queue", "GLOB", "Only queues that match.", str, short="-q")
    json = JSON
    format = option(
        "--format", "FORMAT", "How to print it.", str, choices=("table", "json", "prometheus")
    )
    watch = switch("--watch", "Keep it up to date, with throughput and running messages.")
    interval = option(
        "--interval", "DUR", "Between updates.", parse_positive_duration, default="1s"
    )
    check = switch("--check", "Exit 1 if the store or a -q is missing, or past a limit.")
    max_dead = option(
        "--max-dead", "N", "Exit 1 if more messages than this are dead.", parse_integer
    )
    max_age = option(
        "--max-age", "DUR", "Exit 1 if work has been overdue for longer.", parse_duration
    )


@command(
    "status",
    examples=(
        "reliq status",
        "reliq status --watch -q 'mail*'",
        "reliq status --check --max-dead 0 --max-age 15m",
        "reliq status --format prometheus > reliq.prom",
    ),
)
def status(call: StatusCall) -> int:
    """Show each queue's counts, what has broken, and what to do about it.

    OVERDUE is how long the oldest due message or timer has waited. This only reads: it applies no
    timer, so a message whose lease has run out still counts as running.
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
    with open_store(call) as database:
        seen = database.read(look, call.queue)
    alarms = list(_alarms(call, database, seen)) if is_check else []
    try:
        _write(call, database, seen, form)
    except BrokenPipeError:  # `| head` must not turn an alarm into exit 0.
        streams.abandon_stdout()
    for alarm in alarms:
        streams.complain(alarm)
    return int(bool(alarms))


def _alarms(call: StatusCall, database: Database, seen: Status) -> Iterator[str]:
    if not database.backend.exists:
        yield "the check failed, as there is no store; check --db and RELIQ_DB"
    for pattern in call.queue:
        if not any(matches(queue.name, pattern) for queue in seen.queues):
            yield f"the check failed, as no queue matches {quoted(pattern)}; check -q"
    if call.max_dead is not None and (dead := seen.total(DEAD)) > call.max_dead:
        yield f"{plural(dead, 'dead message')}, over --max-dead {call.max_dead}; replay or cancel"
    for queue in seen.queues:
        if call.max_age is not None and (age := queue.overdue or 0) > call.max_age:
            yield (
                f"queue {quoted(queue.name)} has had work due for {roughly(age)}, "
                f"over --max-age {format_duration(call.max_age)}; see {command_prefix(call)} doctor"
            )


def _write(call: StatusCall, database: Database, seen: Status, form: str) -> None:
    name, exists = database.backend.name, database.backend.exists
    if form == "json":
        streams.write_json(status_data.document(seen, name, exists))
    elif form == "prometheus":
        streams.write_lines(status_data.metrics(seen, exists))
    else:
        from reliq_cli.output.status_screen import screen

        spans.write(screen(seen, command_prefix(call), spans.width()))


def _watch(call: StatusCall, database: Database, form: str) -> None:
    def readings() -> Iterator[Status]:
        while True:
            yield database.read(look, call.queue)
            time.sleep(call.interval - time.time() % call.interval)

    if form == "table" and sys.stdout.isatty():
        from reliq_cli.output import status_watch

        activity = Activity(call.interval, status_watch.SPANS)
        frames = (
            (seen, database.read(activity.read, [queue.name for queue in seen.queues]))
            for seen in readings()
        )
        status_watch.show(frames, database.backend.name, call.interval)
        return
    for seen in readings():
        _write(call, database, seen, form)
        if form != "json":
            streams.write_lines([""])


COMMANDS = (status,)
