"""The status, for people: what is there, what broke, since when, and what to type."""

import glob
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime

from reliq_cli.output import schedule_status
from reliq_cli.output.safety import cell_len, fit, one_line, padded
from reliq_cli.output.spans import Line, advice, detail
from reliq_store import lazy
from reliq_store.model.dates import parse_time
from reliq_store.model.findings import restarter
from reliq_store.model.states import (
    CANCELLED,
    DEAD,
    DEPENDENCY_FAULT,
    HELD,
    IN_TRANSACTION,
    OUT_OF_ORDER,
    SCHEDULED,
    STATES,
)
from reliq_store.model.text import plural
from reliq_store.model.times import relative, roughly
from reliq_store.reports.schedules import Schedule
from reliq_store.reports.status_records import ErrorStatus, FaultStatus, QueueStatus, Status

with lazy.imports():
    from reliq_cli.output import label_status, waiting_status

_RARE_STATES = (*IN_TRANSACTION, CANCELLED)
_COLUMNS = [state for state in STATES if state not in _RARE_STATES]
_MOST_ADVICE = 3


def screen(status: Status, reliq: str, patterns: Sequence[str], width: int) -> Iterator[Line]:
    """`reliq` is how a command for this store begins, and `patterns` chose the queues."""
    yield from queue_table(status, width)
    if facts := list(others(status, width)):
        yield []
        yield from facts
    yield from schedule_status.troubles(status, reliq, width)
    if status.failing_labels:
        yield from label_status.troubles(status, reliq, width)
    if status.questions or status.locks:
        yield from waiting_status.questions(status, reliq, width)
        yield from waiting_status.locks(status, width)
    yield from _scripts(status, reliq, width)
    for fault in status.faults:
        yield []
        yield from describe_fault(fault, status.at, width)
        yield from _fault_advice(fault, schedule_status.owner_of(fault, status), reliq, width)
    listed = sum(fault.messages for fault in status.faults if fault.state == DEAD)
    if unlisted := status.totals[DEAD] - listed:
        yield []
        yield [(f"{unlisted:,} more dead", "bold red"), (" of other faults", "")]
        only = "".join(f" -q {shlex.quote(pattern)}" for pattern in patterns)
        yield advice("count", f"{reliq} list{only} --state dead --count-by fault")
    stalled = [queue for queue in status.queues if _is_stalled(queue)]
    for queue in sorted(stalled, key=lambda queue: -(queue.overdue or 0))[:_MOST_ADVICE]:
        yield []
        yield from _stall_advice(queue, reliq, width)


def _scripts(status: Status, reliq: str, width: int) -> Iterator[Line]:
    asking = {(question.id, question.step) for question in status.questions}
    if scripts := [each for each in status.scripts if (each.id, each.step) not in asking]:
        yield []
    for script in scripts:
        label = f"Script {script.id}"
        text = f" in {script.queue}: {script.step_state} at {script.step}"
        text += f", ends {_relative(script.wake_at, status.at)}" if script.wake_at else ""
        yield [(label, "bold"), (fit(text, width - len(label)), "")]
        if script.answer_with:
            yield advice("answer", f"{reliq} {script.answer_with}")


def _relative(moment: datetime, now: datetime) -> str:
    return relative(parse_time(moment), parse_time(now))


def queue_table(status: Status, width: int) -> Iterator[Line]:
    if not status.queues:
        yield [("No queues.", "")]
        return
    headings = [heading.upper() for heading in (*_COLUMNS, "overdue")]
    rows = [_cells(queue) for queue in status.queues]
    widths = [max(len(h), *(len(row[n][0]) for row in rows)) + 2 for n, h in enumerate(headings)]
    names = [one_line(queue.name) for queue in status.queues]
    name_width = max(len("QUEUE"), min(max(map(cell_len, names)), width - sum(widths)))
    yield [("QUEUE".ljust(name_width) + "".join(map(str.rjust, headings, widths)), "bold")]
    for queue, name, row in zip(status.queues, names, rows, strict=True):
        if cell_len(name) > name_width:  # It gets a line to itself, as its end may be what differs.
            yield [(fit(name, width), "")]
            name = ""
        cells = [(text.rjust(room), style) for (text, style), room in zip(row, widths, strict=True)]
        yield [(padded(name, name_width), ""), *cells]
        for line in textwrap.wrap("; ".join(_notes(queue, status.at)), max(width - 2, 20)):
            yield [("  " + line, "yellow")]


def _cells(queue: QueueStatus) -> list[tuple[str, str]]:
    cells = []
    for state in _COLUMNS:
        count = getattr(queue, state)
        cells.append((f"{count:,}", "dim" if not count else "bold red" if state == DEAD else ""))
    return [*cells, ("-", "dim") if queue.overdue is None else (roughly(queue.overdue), "")]


def _notes(queue: QueueStatus, now: datetime) -> Iterator[str]:
    if queue.paused_until:
        yield f"paused, resumes {_relative(queue.paused_until, now)}"
    elif queue.paused:
        yield "paused"
    if queue.downtime_until:
        yield f"downtime, ends {_relative(queue.downtime_until, now)}"
    for handler in queue.open_breakers:
        yield f"breaker open for {fit(handler, 40)}"
    if queue.abandoned:
        yield "a retry or map was killed, or stopped answering; call it again"
    for state in _RARE_STATES:
        if count := getattr(queue, state):
            yield f"{count:,} {state}" + (" by transactions" if state == HELD else "")


def others(status: Status, width: int) -> Iterator[Line]:
    """A line for each kind of thing, besides queues, of which the store has any."""
    facts = {}
    if status.workers:
        slots = plural(sum(worker.slots for worker in status.workers), "slot")
        hosts = ", ".join(sorted({worker.host for worker in status.workers}))
        facts["Workers"] = f"{len(status.workers):,} with {slots}, on {hosts}"
    if status.transactions:
        oldest = min(status.transactions, key=lambda tx: tx.created_at)
        began = _relative(oldest.created_at, status.at)
        transactions = f"{len(status.transactions):,} open; the oldest, {oldest.id}, began {began}"
        expiries = [tx.expires_at for tx in status.transactions if tx.expires_at]
        if expired := sum(at <= status.at for at in expiries):
            transactions += f"; {expired:,} expired"
        facts["Transactions"] = transactions
    if status.tasks:
        counts = sorted(status.tasks.items())
        facts["Tasks"] = ", ".join(f"{count:,} {state}" for state, count in counts)
    if status.outbox:
        facts["Outbox"] = f"{plural(status.outbox, 'row')} waiting"
    if status.schedules:
        facts["Schedules"] = schedule_status.summary(status)
    for label, text in facts.items():
        yield [(f"{label:<14}", "bold"), (fit(text, width - 14), "")]


def describe_fault(fault: FaultStatus, now: datetime, width: int) -> Iterator[Line]:
    what = f"{fault.messages:,}{'+' if fault.is_sample else ''} "
    what += "retrying" if fault.state == SCHEDULED else "dead"
    room = width - len(what)
    where = f" in {fit(fault.queue, room // 2)}: "
    name = fit(fault.fault, room - cell_len(where))
    yield [
        (what, "bold red" if fault.state == DEAD else "bold yellow"),
        (where, ""),
        (name, "bold"),
    ]
    began = f"{fault.first_at.astimezone():%Y-%m-%d %H:%M %Z}"
    since = f"{began} ({_relative(fault.first_at, now)}); latest {_relative(fault.last_at, now)}"
    yield detail("since", since)
    if _has_several_errors(fault):
        if fault.examined < fault.messages:
            yield detail("errors", f"among the latest {fault.examined:,}")
    elif fault.stderr:
        yield detail("stderr", fit(fault.stderr, width - 10))


def _has_several_errors(fault: FaultStatus) -> bool:
    """Or may have, as only some of its messages were examined."""
    return bool(fault.errors) and fault.errors[0].messages < fault.messages


def describe_error(error: ErrorStatus, width: int) -> Line:
    count = f"  {error.messages:<7,} "
    return [(count, "red"), (fit(error.error, width - len(count)), "")]


def fault_summary(fault: FaultStatus, now: datetime, width: int) -> Iterator[Line]:
    """Without advice."""
    yield from describe_fault(fault, now, width)
    if _has_several_errors(fault):
        yield from (describe_error(error, width) for error in fault.errors)


def _fault_advice(
    fault: FaultStatus, schedule: Schedule | None, reliq: str, width: int
) -> Iterator[Line]:
    # Selectors take globs, and these must match the one queue and fault alone.
    queue, name = (shlex.quote(glob.escape(text)) for text in (fault.queue, fault.fault))
    selectors = f"-q {queue} --fault {name}"
    if fault.at_most_once and fault.caller != "map":
        yield detail("note", "at-most-once: it may have run, and --force runs it again")
    if not _has_several_errors(fault):
        yield from _look_and_retry(fault, fault, schedule, selectors, reliq)
        return
    for error in fault.errors:
        yield describe_error(error, width)
        just_this = f"{selectors} --error {shlex.quote(error.error)}"
        for line in _look_and_retry(fault, error, schedule, just_this, reliq):
            yield [("  ", ""), *line]
    if sum(error.messages for error in fault.errors) < fault.messages:
        yield advice("all", f"{reliq} list {selectors} --state dead --count-by error")


def _look_and_retry(
    fault: FaultStatus,
    group: FaultStatus | ErrorStatus,
    schedule: Schedule | None,
    selectors: str,
    reliq: str,
) -> Iterator[Line]:
    yield advice("look", f"{reliq} inspect {group.example_id}")
    if group.next_undo:
        yield detail("note", "it is not yet undone, and can't go on until it is")
        yield advice("undo", f"{reliq} inspect {group.next_undo}")
    elif group.caller == "map":
        yield detail("retry", "call the same reliq map again")
        if fault.state == DEAD and not fault.at_most_once:  # Forgetting one would let it run again.
            yield detail("note", "an item that has left its input stays here until it is dropped")
            yield advice("drop", f"{reliq} prune {selectors} --state dead")
    elif schedule and schedule.last_success_at and schedule.last_success_at > fault.last_at:
        yield detail("note", "its schedule has succeeded since")
        yield advice("clear", f"{reliq} cancel {selectors} --state dead")
    elif fault.fault == DEPENDENCY_FAULT:
        yield detail("retry", "replaying the parent that failed revives them")
    elif fault.fault == OUT_OF_ORDER or group.is_overtaken:
        yield detail("note", "later work has had its lock; replay --out-of-order goes on top of it")
    elif fault.state == DEAD and group.spent_step:
        yield detail("note", "at-most-once: the step may have run, and --from-step runs it again")
        words = f"{group.example_id} --from-step={shlex.quote(group.spent_step)}"
        words += " --run" * bool(group.caller) + " --force" * fault.at_most_once
        yield advice("retry", f"{reliq} replay {words}")
    elif fault.state == DEAD:
        # A selector passes over what `retry` kept, and whoever uses `retry` may have no worker.
        which = f"{group.example_id} --run" if group.caller else selectors
        if schedule:  # A selector would run the same job once for each tick that failed.
            which = str(group.example_id)
        yield advice("retry", f"{reliq} replay {which}{' --force' if fault.at_most_once else ''}")


def _is_stalled(queue: QueueStatus) -> bool:
    return queue.overdue is not None and (
        (queue.paused and not queue.paused_until) or queue.unattended
    )


def _stall_advice(queue: QueueStatus, reliq: str, width: int) -> Iterator[Line]:
    what, label = ("Paused", "resume") if queue.paused else ("No worker", "work")
    since = f": {fit(queue.name, width // 2)}, with work due for {roughly(queue.overdue or 0)}"
    yield [(what, "bold yellow"), (since, "")]
    words = restarter(queue.name, queue.paused, bool(queue.open_breakers))
    yield advice(label, f"{reliq} {words}")


def running_table(status: Status, width: int) -> Iterator[Line]:
    if status.running:
        yield [(f"{'RUNNING':<10}{'FOR':>8}  {'ATTEMPT':>7}  {'QUEUE':<20}  WORKER", "bold")]
    for one in status.running:
        elapsed = roughly((status.at - one.started_at).total_seconds())
        queue = padded(fit(one.queue, 20), 20)
        yield [
            (fit(f"{one.id:<10}{elapsed:>8}  {one.attempts:>7}  {queue}  {one.actor}", width), "")
        ]
