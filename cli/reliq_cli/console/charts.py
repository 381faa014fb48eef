"""The geometry of the charts. The templates draw them."""

from collections.abc import Iterator, Sequence

from reliq_store.features.history.runs import Run
from reliq_store.features.steps.model import StepRow
from reliq_store.model.dates import to_datetime
from reliq_store.model.times import SECOND, roughly
from reliq_store.tuples import NamedTuple

_ROUND_SECONDS = (
    *(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4, 10, 20, 40),
    *(60 * minutes for minutes in (1, 2, 4, 10, 20, 40)),
    *(3600 * hours for hours in (1, 2, 4, 8, 12, 24)),
)


def bars(counts: Sequence[int], most: int, baseline: int, reach: int) -> str:
    """An SVG path with a bar for each count. A negative reach goes up. None is too small to see."""
    least = 2 / abs(reach)
    return "".join(
        f"M{5 * n} {baseline}v{reach * max(count / most, least):.1f}h4V{baseline}z"
        for n, count in enumerate(counts)
        if count
    )


class Mark(NamedTuple):
    kind: str
    x: float  # in percent, from the top left
    y: float
    text: str


def marks(runs: Sequence[Run], places: int) -> Iterator[Mark]:
    """For runs that are oldest first, in the last of these many places across."""
    top = ceiling(runs) * SECOND
    for place, run in enumerate(runs, places - len(runs)):
        outcome = "flaky" if run.is_flaky else run.outcome
        took = "" if run.duration is None else f" in {roughly(run.duration / SECOND)}"
        yield Mark(
            outcome if outcome in ("succeeded", "flaky", "failed") else "cancelled",
            round(100 * (place + 0.5) / places, 2),
            round(100 - 100 * (run.duration or 0) / top, 1),
            f"{outcome}{took}, {to_datetime(run.at).astimezone():%Y-%m-%d %H:%M %Z}",
        )


def ceiling(runs: Sequence[Run]) -> float:
    """A round number of seconds, for the top of an axis of durations."""
    seconds = max((run.duration or 0 for run in runs), default=0) / SECOND
    return next((top for top in _ROUND_SECONDS if top >= seconds), -(-seconds // 86400) * 86400)


class Stretch(NamedTuple):
    step: StepRow
    took: int
    start: float  # in percent, as is the width
    width: float


def stretches(steps: Sequence[StepRow], now: int) -> list[Stretch]:
    """Laid end to end, so that the hours between two attempts take no room."""
    lengths = [
        max(0, (s.finished_at or (now if s.state in ("running", "waiting") else 0)) - s.started_at)
        for s in steps
    ]
    total, before, found = sum(lengths) or 1, 0, []
    for step, took in zip(steps, lengths, strict=True):
        found.append(Stretch(step, took, min(99, 100 * before / total), max(1, 100 * took / total)))
        before += took
    return found
