"""What this process's stdout is for."""

import os
import stat
from typing import Literal

from reliq_cli.output.streams import outputs_are_joined
from reliq_store import lazy
from reliq_store.model.errors import InvalidInput
from reliq_store.model.rows import in_ci

with lazy.imports():
    from reliq_cli.process import ancestry

# It names the pipe or file that is a log, for a reliq inside the command whose stdout that is.
LOG_VARIABLE = "RELIQ_STDOUT_LOG"

# A person reads a log, and a program a result. Nowhere is /dev/null, or a closed stdout.
Destination = Literal["log", "result", "nowhere"]


def of_stdout(*, captures: bool = False, streams: bool = False) -> Destination:
    """With --capture and --stream."""
    if captures and streams:
        raise InvalidInput("--capture contradicts --stream", remedy="drop one of them")
    if captures:
        return "result"
    if streams or os.isatty(1):
        return "log"
    if stat.S_ISCHR(os.fstat(1).st_mode):
        return "nowhere"
    if os.environ.get(LOG_VARIABLE) == identity(1) or outputs_are_joined():
        return "log"
    is_job = in_ci() or "GITHUB_ACTIONS" in os.environ or "GITLAB_CI" in os.environ
    return "log" if is_job and ancestry.stdout_is_ci_log() else "result"


def identity(descriptor: int) -> str:
    """Of the file or pipe that it leads to."""
    status = os.fstat(descriptor)
    return f"{status.st_dev}:{status.st_ino}"
