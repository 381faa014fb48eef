"""Failing labels' part of the screen of `status`."""

from collections.abc import Iterator

from reliq_cli.output.safety import fit
from reliq_cli.output.spans import Line, advice, detail
from reliq_store.model.findings import as_argument
from reliq_store.model.times import roughly
from reliq_store.reports.status_records import Status

_MOST_SHOWN = 3


def troubles(status: Status, reliq: str, width: int) -> Iterator[Line]:
    for label in status.failing_labels[:_MOST_SHOWN]:
        name = fit(label.name, max(width - 45, 10))
        ago = roughly(max(1, (status.at - label.failed_at).total_seconds()))
        yield []
        yield [("Job failing", "bold red"), (f": {name}; it last failed {ago} ago", "")]
        if label.error:
            yield detail("error", fit(label.error, width - 10))
        yield advice("look", f"{reliq} history --runs {as_argument(label.name)}")
    if unshown := len(status.failing_labels[_MOST_SHOWN:]):
        yield []
        yield [(f"{unshown:,} more", "bold red"), (" failing", "")]
        yield advice("list", f"{reliq} history")
