"""GitHub Actions: workflow commands, and the step summary."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

from reliq_cli.ci.service import Level
from reliq_cli.output.safety import one_line

_SUMMARY_BYTES = 1 << 20  # The runner drops all of a summary that is longer.


class GitHub:
    groups_nest = False
    value_files: Sequence[str] = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH")

    def group_start(self, title: str) -> str:
        return f"::group::{_escaped(title)}"

    def group_end(self) -> str:
        return "::endgroup::"

    def annotation(self, level: Level, text: str) -> str:
        return f"::{level} title=reliq::{_escaped(text)}"

    def add_summary(self, markdown: Sequence[str]) -> None:
        if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
            return
        # The blank lines part it from what others write before and after.
        lines = [f"{line}\n".encode() for line in ("", "", *markdown, "")]
        with open(path, "ab", 0, opener=_without_waiting) as file:
            size = os.fstat(file.fileno()).st_size
            fitting = sum(size + end <= _SUMMARY_BYTES for end in accumulate(map(len, lines)))
            if fitting <= 2:
                raise OSError(0, "it is at GitHub's limit of 1 MiB")
            data = b"".join(lines[:fitting])
            if file.write(data) != len(data):
                with suppress(OSError):
                    file.truncate(size)
                raise OSError(0, "there is no room for it")


def _escaped(text: str) -> str:
    return one_line(text).replace("%", "%25")


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK, 0o666)
