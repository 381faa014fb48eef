"""Moments as dates, to read and to show.

The scripting verbs import this late: `datetime` would add a twentieth to a short command.
"""

from datetime import UTC, datetime, timedelta

from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted
from reliq_store.model.times import relative

Duration = float | str | timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_time(value: object) -> int:
    """A moment from ISO 8601 text or a datetime, local unless it has an offset."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        return (_in_utc(moment) - _EPOCH) // timedelta(microseconds=1)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{quoted(value)} is not a time",
            remedy="write 2030-01-31T09:00 or 2030-01-31T09:00+01:00",
        ) from None


def _in_utc(moment: datetime) -> datetime:
    """A time that the clocks skip falls after the change, and so is never early."""
    utc = moment.astimezone(UTC)
    if utc.astimezone(moment.tzinfo).replace(tzinfo=None) == moment.replace(tzinfo=None):
        return utc
    return max(moment.replace(fold=fold).astimezone(UTC) for fold in (0, 1))


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment)


def optional_datetime(moment: int | None) -> datetime | None:
    return None if moment is None else to_datetime(moment)


def format_time(moment: int | None) -> str | None:
    """RFC 3339."""
    if moment is None:
        return None
    return to_datetime(moment).isoformat(timespec="microseconds").replace("+00:00", "Z")


def when(moment: int, now: int) -> str:
    """A moment for people, as in `in 5m (2030-01-31T09:00:00Z)`."""
    return f"{relative(moment, now)} ({to_datetime(moment):%Y-%m-%dT%H:%M:%SZ})"
