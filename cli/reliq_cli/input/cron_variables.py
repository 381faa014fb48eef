"""The variables that this host gives to every cron job."""

import os
import re
from pathlib import Path

# As pam_env reads a line: nothing is expanded, and any `#` starts a comment.
_SETTING = re.compile(r"^[ \t]*(?:export )?([A-Za-z0-9_]+)=([^#\n\0]*)", re.MULTILINE)


def of_host(root: Path = Path("/")) -> dict[str, str]:
    locale = _read(root / "etc/default/locale") or _read(root / "etc/locale.conf")
    text = _read(root / "etc/environment") + "\n" + locale
    variables = {
        name: _unquote(value) for name, value in _SETTING.findall(text.replace("\\\n", ""))
    }
    # Cron sets a PATH of its own, unless it is started with -P, as on Ubuntu.
    if not re.search(r"(?m)^ExecStart=.* -P\b", _read(root / "lib/systemd/system/cron.service")):
        variables.pop("PATH", None)
    return variables


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except FileNotFoundError:
        return ""


def _unquote(value: str) -> str:
    return re.sub(r"""^["'](.*?)["']?$""", r"\1", value)
