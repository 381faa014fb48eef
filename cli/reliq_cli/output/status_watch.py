"""The status as a live screen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil

from rich.console import Group
from rich.live import Live

from reliq_cli.output import spans, status_screen, terminal
from reliq_cli.output.safety import fit
from reliq_store.model.text import plural
from reliq_store.model.times import format_duration
from reliq_store.reports.status_records import Status

SPANS = 60
_BARS = "·▁▂▃▄▅▆▇█"
_BESIDE_SPARKLINE = 20
_MOST_FAULTS = 3
_MOST_RUNNING = 5

# A status, with the successes and failures in each of the last spans.
Frame = tuple[Status, Sequence[tuple[int, int]]]


def show(frames: Iterable[Frame], seconds_each: float) -> None:
    console = terminal.console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        for frame in frames:
            lines = list(_lines(frame, seconds_each, console.width))
            if (excess := len(lines) - console.height) > 0:
                cut = f"… {plural(excess + 1, 'more line')}; -q narrows it to some queues"
                lines[console.height - 1 :] = [[(cut, "dim")]]
            texts = [spans.styled(line) for line in lines]
            for text in texts:
                text.truncate(console.width, overflow="ellipsis")
            live.update(Group(*texts), refresh=True)


def sparkline(counts: Sequence[int]) -> str:
    """Only zero is a dot, so that one failure among thousands still shows."""
    highest = max(counts, default=0) or 1
    return "".join(_BARS[ceil(count * (len(_BARS) - 1) / highest)] for count in counts)


def _lines(frame: Frame, seconds_each: float, width: int) -> Iterator[spans.Line]:
    status, activity = frame
    activity = activity[-max(width - _BESIDE_SPARKLINE, 1) :]
    window = format_duration(len(activity) * seconds_each)
    title = f"{status.at.astimezone():%H:%M:%S}  q quits  the last {window} of "
    yield [(title, "dim"), (fit(status.store, width - len(title)), "bold")]
    for index, (label, style) in enumerate((("done", "green"), ("failed", "red"))):
        counts = [span[index] for span in activity]
        recent = counts[-5:]
        rate = sum(recent) / (len(recent) * seconds_each)
        yield [(f"{label:<8}", "bold"), (sparkline(counts), style), (f"{rate:>10,.1f}/s", "")]
    faults = [
        line
        for fault in status.faults[:_MOST_FAULTS]
        for line in status_screen.fault_summary(fault, status.at, width)
    ]
    longest = replace(status, running=status.running[:_MOST_RUNNING])
    for section in (
        faults,
        list(status_screen.running_table(longest, width)),
        list(status_screen.queue_table(status, width)),
        list(status_screen.others(status, width)),
    ):
        if section:
            yield []
            yield from section
