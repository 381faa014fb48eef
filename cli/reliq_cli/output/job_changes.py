"""What differs from a job's last success, on stderr."""

from collections.abc import Callable, Sequence

from reliq_cli.output.streams import complain
from reliq_store.features.history.failures import Change


def tell_of(changes: Sequence[Change], tell: Callable[[str], None] = complain) -> None:
    if changes:
        tell("since the last success:")
    for change in changes:
        tell(f"  {change.what:8}  {change}")
