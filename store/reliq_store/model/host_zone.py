"""The IANA name of this host's time zone, which means the same on any other host."""

import os
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

with lazy.imports():
    import zoneinfo


def host_zone(etc: Path = Path("/etc")) -> str:
    """The one that `date` uses. As in the C library, TZ is a name or a file, and empty is UTC."""
    if "TZ" not in os.environ:
        return system_zone(etc)
    setting = os.environ["TZ"].removeprefix(":")
    if setting.startswith("/"):
        return _name_of(Path(setting), etc)
    name = setting.removeprefix("posix/") or "UTC"
    if name not in _known():
        raise _nameless(setting)
    return name


def system_zone(etc: Path = Path("/etc")) -> str:
    """The one that daemons such as cron use, whatever this process's TZ."""
    return _name_of(etc / "localtime", etc)


def _name_of(path: Path, etc: Path) -> str:
    """A link's target or /etc/timezone may be stale, so a name counts only if the clocks agree."""
    if not path.exists():
        return "UTC"
    parts = os.path.realpath(path).split("/")
    names = ["/".join(parts[start:]) for start in range(len(parts))]
    with suppress(OSError):
        names.append((etc / "timezone").read_text("ascii", "replace").strip())
    known = _known()
    with suppress(OSError, ValueError, struct.error), path.open("rb") as file:
        offsets = _offsets(zoneinfo.ZoneInfo.from_file(file))
        for name in filter(known.__contains__, names):
            # A zone mounted over a container's /etc/localtime replaces the very file of Etc/UTC.
            zone = UTC if name.endswith("UTC") else zoneinfo.ZoneInfo(name)
            if _offsets(zone) == offsets:
                return name
    raise _nameless(str(path))


def _known() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime"}


def _offsets(zone: tzinfo) -> list[timedelta | None]:
    """For each day of the coming year."""
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0)
    return [(today + timedelta(days)).astimezone(zone).utcoffset() for days in range(366)]


def _nameless(setting: str) -> InvalidInput:
    return InvalidInput(
        f"this host's time zone, {quoted(setting)}, has no IANA name that can be trusted",
        remedy="give one, as in --tz Europe/Paris",
    )
