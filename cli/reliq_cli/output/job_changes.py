"""What differs from a job's last success, as a call that gives up says it."""

from collections.abc import Sequence

from reliq_cli.output.streams import complain
from reliq_store.features.history.failures import Change


def complain_of(changes: Sequence[Change]) -> None:
    complain("since the last success:")
    for change in changes:
        complain(f"  {change.what:8}  {change}")
