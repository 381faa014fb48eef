"""What reliq asks of a CI service."""

from collections.abc import Sequence
from typing import Literal, Protocol

Level = Literal["warning", "error"]


class Service(Protocol):
    """Text comes as users wrote it. Each service keeps it from being read as a marker."""

    groups_nest: bool
    # The variables that name the files through which a command hands values to the rest of its job.
    value_files: Sequence[str]

    def group_start(self, title: str) -> str:
        """The line that starts a folded part of the log. A process has at most one."""

    def group_end(self) -> str: ...

    def annotation(self, level: Level, text: str) -> str:
        """A line that stands out."""

    def add_summary(self, markdown: Sequence[str]) -> None:
        """As many of the lines as there is room for. Raises OSError."""
