"""GitLab CI: sections of the log. It has no annotations or summary, and shows colours."""

import os
import re
import time
from collections.abc import Sequence

from reliq_cli.ci.service import Level
from reliq_cli.output.safety import one_line

_ERASE = "\x1b[0K"  # A marker needs it, so text that has no control characters can't be one.
_COLOURS = {"warning": 33, "error": 31}


class GitLab:
    groups_nest = True
    value_files: Sequence[str] = ()
    _section = ""

    def group_start(self, title: str) -> str:
        # A section's name must be unique in the log, and have only these characters.
        self._section = f"{re.sub('[^a-zA-Z0-9_.-]', '_', title)[:60]}.{os.urandom(4).hex()}"
        return _marker("start", f"{self._section}[collapsed=true]") + one_line(title)

    def group_end(self) -> str:
        return _marker("end", self._section)

    def annotation(self, level: Level, text: str) -> str:
        line = f"{level.upper()}: {one_line(text)}"
        return line if os.environ.get("NO_COLOR") else f"\x1b[{_COLOURS[level]};1m{line}\x1b[0m"

    def add_summary(self, markdown: Sequence[str]) -> None:
        pass


def _marker(edge: str, name: str) -> str:
    return f"{_ERASE}section_{edge}:{int(time.time())}:{name}\r{_ERASE}"
