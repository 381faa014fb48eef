"""The IANA name of this host's time zone, which means the same on any other host."""

import os
from pathlib import Path

from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.text import quoted

with lazy.imports():
    import zoneinfo


def host_zone(etc: Path = Path("/etc")) -> str:
    known = zoneinfo.available_timezones() - {"localtime"}
    # As in the C library, TZ is a name or a file, and an empty TZ or a missing file means UTC.
    setting = os.environ.get("TZ", str(etc / "localtime")).removeprefix(":")
    if not setting:
        return "UTC"
    names = [setting.removeprefix("posix/")]
    if setting.startswith("/"):
        parts = os.path.realpath(setting).split("/")
        names = ["/".join(parts[start:]) for start in range(len(parts))]
    if setting == str(etc / "localtime"):
        if not os.path.exists(setting):
            return "UTC"
        names.append(_recorded_name(etc / "timezone"))
    for name in names:
        if name in known:
            return name
    raise InvalidInput(
        f"this host's time zone, {quoted(setting)}, has no IANA name",
        remedy="give one, as in --tz Europe/Paris",
    )


def _recorded_name(path: Path) -> str:
    try:
        return path.read_text("ascii", "replace").strip()
    except OSError:
        return ""
