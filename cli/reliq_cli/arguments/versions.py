"""The options that say what a task is to be done at."""

from reliq_cli.arguments.declarations import Call, option
from reliq_store.features.tasks.versions import parse_revision, parse_version
from reliq_store.model.errors import InvalidInput


class VersionOptions(Call):
    version = option(
        "--version", "V", "As 1.2, v2.0.0-rc.1 or 2030-01-31. Default: 1.", parse_version
    )
    revision = option(
        "--revision", "TEXT", "In place of a version: a hash, which has no order.", parse_revision
    )

    def wanted(self) -> str:
        """As it is recorded."""
        if self.version and self.revision:
            raise InvalidInput("a task has a version or a revision", remedy="drop one of them")
        return self.revision or self.version or "1"
