"""A script's steps, as `inspect` shows them."""

import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from reliq_cli.output.reports import quotation, remark
from reliq_cli.output.safety import fit, one_line, padded
from reliq_store.features.steps.model import Question, StepRow
from reliq_store.model.dates import format_time
from reliq_store.model.rows import CALLER_ROUTE, MessageRow
from reliq_store.model.states import DEAD
from reliq_store.model.text import plural
from reliq_store.model.times import SECOND, roughly
from reliq_store.policy.settings import AT_MOST_ONCE

_FIRST_STEPS, _LAST_STEPS = 10, 30
_STDERR_LINES = 10
_NAME_WIDTH, _BAR_WIDTH = 24, 16


def step_document(step: StepRow) -> dict[str, Any]:
    return {
        "name": step.name,
        "state": step.state,
        "runs": step.runs,
        "started_at": format_time(step.started_at),
        "finished_at": format_time(step.finished_at),
        "fault": step.fault,
        **({"question": _question_document(question)} if (question := step.asked()) else {}),
    }


def _question_document(question: Question) -> dict[str, str | None]:
    text, _, _, verdict, by, note = question
    return {"text": text, "answer": verdict, "by": by, "note": note}


def _question_lines(question: Question) -> Iterator[str]:
    yield f"    {one_line(question.text)}"
    if question.verdict:
        note = f": {question.note}" if question.note else ""
        yield one_line(f"    {question.verdict} by {question.by}{note}")


def timeline(
    steps: Iterable[StepRow],
    stderr_of: Callable[[StepRow], bytes],
    now: int,
    message: MessageRow,
    reliq: str,
) -> Iterator[str]:
    remaining = iter(steps)
    first = list(islice(remaining, _FIRST_STEPS))
    last = deque(enumerate(remaining, 1), _LAST_STEPS)
    shown = [*first, *(step for _, step in last)]
    if not shown:
        return
    yield "Steps"
    total, before = sum(_duration(step, now) for step in shown) or 1, 0
    for number, step in enumerate(shown):
        if number == len(first) and (left_out := last[0][0] - 1):
            yield remark(f"{plural(left_out, 'step')} left out; --json has all")
        yield _row(step, now, before / total, _duration(step, now) / total)
        before += _duration(step, now)
        if question := step.asked():
            yield from _question_lines(question)
        elif step.state in ("failed", "interrupted"):
            yield from ("  " + line for line in quotation(stderr_of(step), 2)[-_STDERR_LINES:])
    if message.state == DEAD:
        yield from _other_ways(message, shown, reliq)


def _other_ways(message: MessageRow, steps: list[StepRow], reliq: str) -> Iterator[str]:
    """Besides a plain replay, which would reuse an answer that the script may have died of."""
    last = steps[-1]
    if last.kind in ("await", "ask") and last.state == "done":
        name = one_line(shlex.quote(last.name))
        flags = " --force" * (message.delivery == AT_MOST_ONCE)
        flags += " --run" * (message.route == CALLER_ROUTE)
        yield f"  To ask again: {reliq} replay {message.id} --from-step={name}{flags}"
    if any(step.undo and step.state not in ("undoing", "undone") for step in steps):
        yield f"  To undo them: {reliq} cancel {message.id} --undo"


def _duration(step: StepRow, now: int) -> int:
    ongoing = now if step.state in ("running", "waiting") else step.started_at
    return max(0, (step.finished_at or ongoing) - step.started_at)


def _row(step: StepRow, now: int, start: float, share: float) -> str:
    """The bars are laid end to end, so that the hours between two attempts take no room."""
    offset = min(int(start * _BAR_WIDTH), _BAR_WIDTH - 1)
    bar = (" " * offset + "=" * max(1, round(share * _BAR_WIDTH)))[:_BAR_WIDTH]
    took = roughly(_duration(step, now) / SECOND) if _duration(step, now) else "-"
    notes = [step.fault, plural(step.runs, "run") if step.runs > 1 else None]
    if step.state in ("undoing", "undo-failed"):
        notes = [f"message {step.undo_id}"]
    name = padded(fit(one_line(step.name), _NAME_WIDTH), _NAME_WIDTH)
    row = f"  {name} {step.state:11} {bar:{_BAR_WIDTH}} {took:>6}  {', '.join(filter(None, notes))}"
    return fit(row.rstrip(), 80)
